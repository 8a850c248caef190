#pragma once

#include <optional>

#include "runtime/layers/layer_scope.h"

namespace tsh {

struct AttentionOptions {
  // Floats to add to the scores, or bools that are true where a query may look.
  OptionalTensor mask;
  double dropout_p = 0;
  bool is_causal = false;
  std::optional<double> scale;  // By default 1 / sqrt(features).
  bool groups_queries = false;  // Each head of the key and the value serves several of the query's.
};

// softmax(query @ key.mT * scale + mask) @ value, for sizes (…, heads, length, features).
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    AttentionOptions options);

}  // namespace tsh

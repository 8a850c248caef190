#pragma once

// Layers whose input is a tensor of indices.

#include <optional>

#include "runtime/core/tensor.h"

namespace tsh {

struct EmbeddingOptions {
  std::optional<int64_t> padding_row;  // It gets no gradient. A negative one counts from the end.
  std::optional<double> max_norm;      // Longer rows that are looked up are shrunk in the weight.
  double norm_type = 2;
  bool scale_grad_by_freq = false;
};

Tensor embedding(const Tensor& indices, const Tensor& weight, const EmbeddingOptions& options);

// A `class_count` of -1 stands for one more than the greatest index.
Tensor one_hot(const Tensor& indices, int64_t class_count);

}  // namespace tsh

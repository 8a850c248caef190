#include "runtime/layers/attention.h"

#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/layers/activations.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/batched_product.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/interleave.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/statistics.h"
#include "runtime/ops/triangle.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kFusedAttention = {"scaled_dot_product_attention",
                                    "ScaledDotProductFlashAttentionForCpuBackward0"};
constexpr OpInfo kSafeSoftmax = {"softmax", "SafeSoftmaxBackward0"};
constexpr double kMaskedScore = -std::numeric_limits<double>::infinity();

int64_t size_from_end(const Tensor& tensor, int position) {
  return tensor.size(tensor.rank() - position);
}
int64_t feature_count(const Tensor& tensor) { return size_from_end(tensor, 1); }
int64_t sequence_length(const Tensor& tensor) { return size_from_end(tensor, 2); }
int64_t head_count(const Tensor& tensor) { return size_from_end(tensor, 3); }

void check_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                     const AttentionOptions& options) {
  require_dtype_of_input(query, key, "key");
  require_dtype_of_input(query, value, "value");
  const int least_rank = std::min({query.rank(), key.rank(), value.rank()});
  if (options.groups_queries && least_rank == 2)
    throw IndexError(
        "enable_gqa=True needs tensors of sizes (…, heads, length, features), but got a matrix");
  if (least_rank < 2 || feature_count(query) != feature_count(key) ||
      sequence_length(key) != sequence_length(value)) {
    throw RuntimeError(
        "attention needs a query of sizes (…, L, E), a key of sizes (…, S, E) and a value of "
        "sizes (…, S, V), but got sizes {}, {} and {}",
        tuple_text(query.sizes()), tuple_text(key.sizes()), tuple_text(value.sizes()));
  }
  require_float_input(query);
  if (!options.mask) return;
  if (!DtypeSet{Dtype::kBool, Dtype::kFloat32}.contains(options.mask->dtype()))
    require_dtype_of_input(query, *options.mask, "attn_mask");
  if (options.is_causal) {
    throw RuntimeError(
        "attention takes attn_mask or is_causal=True, but not both\nhelp: put the "
        "triangle into the mask, with tril");
  }
}

Tensor additive_mask(const Tensor& visible, Dtype dtype) {
  return where(visible, zeros({}, {dtype, visible.device()}), kMaskedScore);
}

Tensor causal_mask(const Tensor& query, const Tensor& key) {
  const Layout layout = contiguous_layout(DimVector{sequence_length(query), sequence_length(key)});
  return additive_mask(tril(ones(layout, {Dtype::kBool, query.device()}), 0), query.dtype());
}

// Repeats each head until there are `count`.
Tensor with_heads(const Tensor& tensor, int64_t count) {
  const int64_t own = head_count(tensor);
  if (own == count) return tensor;
  if (own == 0 || count % own != 0) {
    throw RuntimeError("with enable_gqa, the {} heads of sizes {} must divide the query's {}", own,
                       tuple_text(tensor.sizes()), count);
  }
  return repeat_interleave(tensor, count / own, -3);
}

// The gradient of with_heads.
Tensor summed_to_heads(const Tensor& grad, int64_t count) {
  return sum(unflatten(grad, -3, DimVector{count, head_count(grad) / count}), DimVector{-3}, false);
}

bool heads_suit_fused_kernel(const Tensor& query, const Tensor& key, const Tensor& value,
                             bool groups_queries) {
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4) return false;
  if (key.size(0) != query.size(0) || !same(key.sizes().first(2), value.sizes().first(2)))
    return false;
  const int64_t heads = head_count(key);
  return heads == head_count(query) || heads == 1 ||
         (groups_queries && heads > 0 && head_count(query) % heads == 0);
}

bool mask_suits_fused_kernel(const Tensor& mask, const Tensor& query, const Tensor& key) {
  if (autograd::requires_grad(mask)) return false;
  if (mask.rank() < 2) {
    throw IndexError(
        "attn_mask needs sizes (…, L, S), but has sizes {}\nhelp: unsqueeze(0) adds a dimension",
        tuple_text(mask.sizes()));
  }
  DimVector scores = query.sizes();
  scores[3] = sequence_length(key);
  return mask.rank() != 3 && broadcasts_to(mask.sizes(), scores);
}

// Whether PyTorch's use_flash_attention_cpp chooses the fused kernel.
bool suits_fused_kernel(const Tensor& query, const Tensor& key, const Tensor& value,
                        const AttentionOptions& options) {
  const auto has_packed_rows = [](const Tensor& tensor) {
    return tensor.numel() > 0 && tensor.strides().back() == 1;
  };
  return options.dropout_p == 0 &&
         heads_suit_fused_kernel(query, key, value, options.groups_queries) &&
         (!options.mask || mask_suits_fused_kernel(*options.mask, query, key)) &&
         feature_count(value) == feature_count(query) && has_packed_rows(query) &&
         has_packed_rows(key) && has_packed_rows(value);
}

// The fused kernel keeps no weights. Backward makes them again, from each row's logsumexp.
struct FusedAttention {
  enum Saved : uint8_t { kQuery, kKey, kValue, kOutput, kLogSumExp, kMask };

  Tensor scores(const Tensor& query, const Tensor& key, const Operand& mask) const {
    const Tensor keys = transpose_last_two(with_heads(wide(key), head_count(query)));
    const Tensor all = matmul(wide(query), keys) * scale;
    return add(all, is_causal ? causal_mask(query, key) : mask, 1, Destination::in_place(all));
  }
  Tensor weights(const Backward& b) const {
    return unary<k::Exp>(scores(b[kQuery], b[kKey], b.saved[kMask]) - b[kLogSumExp]);
  }
  // The gradient of query @ key.mT.
  Tensor through_softmax(const Backward& b) const {
    const Tensor grad = wide(b.grad);
    const Tensor by_weights =
        matmul(grad, transpose_last_two(with_heads(wide(b[kValue]), head_count(grad))));
    return weights(b) * (by_weights - sum(grad * b[kOutput], DimVector{-1}, true)) * scale;
  }

  double scale;
  bool is_causal;
};

Tensor attend_fused(const Tensor& query, const Tensor& key, const Tensor& value,
                    const OptionalTensor& optional_mask, FusedAttention attention) {
  using enum FusedAttention::Saved;
  LayerScope op(kFusedAttention, {&query, &key, &value});
  const Operand mask = or_number(optional_mask, 0);
  const DimVector rows = {-1};
  const Tensor scores = attention.scores(query, key, mask);
  // A query for which every key is masked gets zeros.
  const Tensor greatest_score = amax(scores, rows, true);
  const Tensor is_fully_masked = eq(greatest_score, kMaskedScore);
  const Tensor shift = where(is_fully_masked, 0, greatest_score);
  const Tensor powers = unary<k::Exp>(scores - shift);
  const Tensor total = where(is_fully_masked, 1, sum(powers, rows, true));
  const Tensor log_sum_exp = shift + unary<k::Log>(total);

  op.check_in_order({tensor_in(optional_mask), &key, &query, &value});
  op.derive(0, {query, key, value, kResult, log_sum_exp, mask}, [attention](const Backward& b) {
    return matmul(attention.through_softmax(b), with_heads(wide(b[kKey]), head_count(b.grad)));
  });
  op.derive(1, {query, key, value, kResult, log_sum_exp, mask}, [attention](const Backward& b) {
    return summed_to_heads(
        matmul(transpose_last_two(attention.through_softmax(b)), wide(b[kQuery])), b.sizes[1]);
  });
  op.derive(2, {query, key, only_checked(value), only_checked(kResult), log_sum_exp, mask},
            [attention](const Backward& b) {
              return summed_to_heads(matmul(transpose_last_two(attention.weights(b)), wide(b.grad)),
                                     b.sizes[1]);
            });
  return op.store_as(matmul(powers, with_heads(wide(value), head_count(query))) / total,
                     layout_like(query.layout()), query.dtype());
}

// As softmax over the last dimension, but a fully masked row gives zeros.
Tensor safe_softmax(const Tensor& scores) {
  LayerScope op(kSafeSoftmax, {&scores});
  op.derive(0, {kResult}, [](const Backward& b) {
    return b[0] * (b.grad - sum(b.grad * b[0], DimVector{-1}, true));
  });
  return op.finish(
      where(all(eq(scores, kMaskedScore), DimVector{-1}, true), 0, softmax(scores, -1)));
}

// matmul, but it reports no copies: the user wrote none of these products.
Tensor unreported_matmul(const Tensor& left, const Tensor& right) {
  return left.rank() == 2 && right.rank() == 2 ? mm(left, right) : product_in_steps(left, right);
}

// PyTorch's _scaled_dot_product_attention_math, which scales both factors by the root of `scale`.
Tensor attend_in_steps(const Tensor& query, const Tensor& key, const Tensor& value,
                       const AttentionOptions& options, double scale) {
  const double root = std::sqrt(std::abs(scale));
  const auto for_each_query_head = [&](const Tensor& tensor) {
    return options.groups_queries ? with_heads(wide(tensor), head_count(query)) : wide(tensor);
  };
  const Tensor queries = with_node("MulBackward1", wide(query) * std::copysign(root, scale));
  const Tensor keys = with_node("MulBackward1", transpose(for_each_query_head(key), -2, -1) * root);
  const Tensor scores = unreported_matmul(queries, keys);
  if (const OptionalTensor mask = options.is_causal ? causal_mask(queries, key) : options.mask)
    add(scores, *mask, 1, Destination::in_place(scores));
  const Tensor weights = options.dropout_p > 0
                             ? dropout(safe_softmax(scores), options.dropout_p, true)
                             : safe_softmax(scores);
  return as_one_step(
      as_dtype(unreported_matmul(weights, for_each_query_head(value)), query.dtype()), query);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    AttentionOptions options) {
  check_attention(query, key, value, options);
  OptionalTensor& mask = options.mask;
  // PyTorch adds a batch dimension, so that these too can take the fused kernel.
  if (query.rank() == 3 && key.rank() == 3 && value.rank() == 3) {
    while (mask && mask->rank() < 4) mask = unsqueeze(*mask, 0);
    return squeeze(scaled_dot_product_attention(unsqueeze(query, 0), unsqueeze(key, 0),
                                                unsqueeze(value, 0), options),
                   0);
  }
  if (mask && mask->dtype() == Dtype::kBool) mask = additive_mask(*mask, query.dtype());
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(feature_count(query))));
  if (suits_fused_kernel(query, key, value, options))
    return attend_fused(query, key, value, mask, {scale, options.is_causal});
  return attend_in_steps(query, key, value, options, scale);
}

}  // namespace tsh

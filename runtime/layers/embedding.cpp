#include "runtime/layers/embedding.h"

#include "runtime/base/error.h"
#include "runtime/layers/layer_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/index_checks.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/statistics.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kEmbedding = {"embedding", "EmbeddingBackward0", {.effect = Effect::kMixing}};

Tensor as_vector(const Tensor& indices) { return reshape(indices, DimVector{indices.numel()}); }

// PyTorch's embedding_renorm_, which counts as one write even if no row is too long.
void shrink_long_rows(const Tensor& weight, const Tensor& indices, double max_norm,
                      double norm_type) {
  constexpr double kMargin = 1e-7;
  const autograd::Pause pause;
  if (indices.numel() == 0) {
    count_write(weight);
    return;
  }
  const auto norms_of = [&](const Tensor& rows) {
    return as_dtype(norm(rows, norm_type, DimVector{1}, false), Dtype::kFloat64);
  };
  Tensor chosen = as_dtype(as_vector(indices), Dtype::kInt64);
  if (weight.device() != Device::kMeta)
    chosen = masked_select(chosen, lt(max_norm, norms_of(index_select(weight, 0, chosen))));
  const Tensor rows = index_select(weight, 0, chosen);
  const Tensor factors =
      as_dtype(max_norm / (norms_of(rows) + kMargin), arithmetic_dtype(rows.dtype()));
  index_copy(weight, 0, chosen, as_dtype(rows * unsqueeze(factors, 1), rows.dtype()),
             Destination::in_place(weight));
}

Tensor through_embedding(const Backward& b, const EmbeddingOptions& options) {
  const Tensor indices = as_vector(b[0]);
  Tensor rows = reshape(b.grad, DimVector{indices.numel(), b.sizes[1]});
  if (options.scale_grad_by_freq) {
    const TensorOptions counting = {Dtype::kInt64, b.grad.device()};
    const Tensor counts = index_add(zeros(contiguous_layout(b.sizes.first(1)), counting), 0,
                                    indices, ones(contiguous_layout(indices.sizes()), counting), 1);
    rows = rows / unsqueeze(index_select(counts, 0, indices), 1);
  }
  if (const auto row = options.padding_row)
    rows = where(unsqueeze(eq(indices, *row < 0 ? *row + b.sizes[0] : *row), 1), 0, rows);
  return index_add(zero_gradient(b), 0, indices, rows, 1);
}

}  // namespace

Tensor embedding(const Tensor& indices, const Tensor& weight, const EmbeddingOptions& options) {
  if (weight.rank() != 2) {
    throw RuntimeError(
        "embedding needs a weight of sizes (num_embeddings, embedding_dim), but got sizes {}",
        tuple_text(weight.sizes()));
  }
  check_index(weight, indices, IndexDtypes::kInt64OrInt32);
  // With max_norm, PyTorch saves a copy of indices that are not contiguous.
  const Tensor lookups = options.max_norm ? packed(indices) : indices;
  if (options.max_norm) shrink_long_rows(weight, lookups, *options.max_norm, options.norm_type);

  LayerScope op(kEmbedding, {&weight});
  op.derive(0, {lookups}, [options](const Backward& b) { return through_embedding(b, options); });
  DimVector sizes = lookups.sizes();
  sizes.push_back(weight.size(1));
  return op.finish(view(index_select(weight, 0, as_vector(lookups)), sizes));
}

Tensor one_hot(const Tensor& indices, int64_t class_count) {
  check_index(indices, indices, IndexDtypes::kInt64);
  if (class_count == -1 && indices.numel() > 0)
    class_count = checked_add(item(greatest(indices)).to_int(), 1);
  if (class_count < 1) {
    throw RuntimeError(
        "one_hot has no classes for indices of sizes {}\nhelp: give a positive num_classes, and "
        "indices from 0",
        tuple_text(indices.sizes()));
  }
  DimVector sizes = indices.sizes();
  sizes.push_back(class_count);
  const Tensor result = uninitialized(contiguous_layout(sizes), TensorOptions().like(indices));
  // PyTorch's result shows these two writes in its version.
  if (indices.numel() > 0)
    scatter(fill_zeros(result), -1, unsqueeze(indices, -1), 1, Destination::in_place(result));
  return as_one_step(result, indices);
}

}  // namespace tsh

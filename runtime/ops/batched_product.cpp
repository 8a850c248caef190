#include "runtime/ops/batched_product.h"

#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/factors.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {

bool folds_without_grad(const Tensor& left, const Tensor& right) {
  if (left.rank() > 2) return right.rank() <= 2 && has_evenly_spaced_rows(left);
  return left.rank() == 1 && has_evenly_spaced_rows(transpose_last_two(right));
}

bool has_evenly_spaced_rows(const Tensor& batch) {
  for (int d = 0; d + 2 < batch.rank(); ++d) {
    if (batch.stride(d) != checked_mul(batch.stride(d + 1), batch.size(d + 1)))
      return batch.numel() == 0;
  }
  return true;
}

Tensor folded_product(const Tensor& batch, const Tensor& other) {
  DimVector sizes = batch.sizes().first(batch.rank() - 1);
  const Tensor rows = reshape(batch, DimVector{element_count(sizes), batch.sizes().back()});
  sizes.append(other.sizes().subspan(1));
  return unsafe_view(matmul(rows, other), sizes);
}

Tensor transposed_folded_product(const Tensor& other, const Tensor& batch) {
  if (other.rank() == 1) return folded_product(transpose_last_two(batch), other);
  return contiguous(
      transpose_last_two(folded_product(transpose_last_two(batch), transpose_matrix(other))));
}

Tensor product_in_steps(const Tensor& left, const Tensor& right) {
  const Factors factors(left, right);
  using autograd::requires_grad;
  const bool folds = folds_without_grad(left, right);
  if (right.rank() <= 2 && (folds || requires_grad(right))) return folded_product(left, right);
  if (left.rank() <= 2 && (folds || requires_grad(left)))
    return transposed_folded_product(left, right);
  if (left.rank() == 3 && right.rank() == 3 && left.size(0) != right.size(0)) {
    if (left.size(0) == 1 && requires_grad(left)) return product_in_steps(squeeze(left, 0), right);
    if (right.size(0) == 1 && requires_grad(right))
      return product_in_steps(left, squeeze(right, 0));
  }
  const auto as_one_batch = [&](const Tensor& matrices, int64_t height, int64_t width) {
    return reshape(expand(matrices, factors.batch_of(height, width)),
                   DimVector{element_count(factors.batch), height, width});
  };
  const Tensor a = as_one_batch(left, factors.rows(), factors.inner());
  const Tensor b = as_one_batch(right.rank() == 1 ? unsqueeze(right, 1) : right, factors.inner(),
                                factors.columns());
  return unsafe_view(bmm(a, b), factors.sizes);
}

bool writes_batch_directly(const Tensor& left, const Tensor& right, const Tensor& out) {
  const Factors factors(left, right);
  if (!same(out.sizes(), factors.sizes) || out.numel() == 0) return true;
  const int64_t columns = right.rank() == 2 ? right.size(1) : 1;
  const bool is_folded = folds_without_grad(left, right);
  const std::string why = why_no_view(
      out.layout(),
      is_folded ? DimVector{out.numel() / columns, columns}
                : DimVector{element_count(factors.batch), factors.rows(), factors.columns()});
  if (is_folded && !why.empty()) {
    throw RuntimeError(
        "matmul must see the rows of this out= tensor as one matrix, but {}\nhelp: use out.copy_(a "
        "@ b)",
        why);
  }
  return why.empty() && !(is_folded && right.rank() == 2);
}

}  // namespace tsh

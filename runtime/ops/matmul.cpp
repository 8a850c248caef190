#include "runtime/ops/matmul.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/batched_product.h"
#include "runtime/ops/factors.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/product_copies.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sparse_ops.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

// PyTorch refuses an expanded out= only in a product of two matrices.
constexpr WritePolicy kProductWrite = {
    .refuses = Refuses::kNothing, .allows_expanded = true, .uses_every_element = true};
constexpr OpInfo kMm = {
    "mm", "MmBackward0", {.refuses = Refuses::kNothing, .uses_every_element = true}};
constexpr OpInfo kMv = {"mv", "MvBackward0", kProductWrite};
constexpr OpInfo kDot = {"dot", "DotBackward0", kProductWrite};
constexpr OpInfo kBmm = {"bmm", "BmmBackward0", kProductWrite};

void require_ranks(const Tensor& left, const Tensor& right, int left_rank, int right_rank) {
  if (left.rank() == left_rank && right.rank() == right_rank) return;
  // For a zero-dimensional matrix, PyTorch's mv raises IndexError.
  const bool indexes_missing_dim = left_rank > right_rank && left.rank() == 0;
  throw Error(
      indexes_missing_dim ? kIndexError : kRuntimeError,
      fmt::format(
          "{} needs a {}-d and a {}-d tensor, but got sizes {} and {}\nmatmul and @ take any ranks",
          context.operation.name, left_rank, right_rank, tuple_text(left.sizes()),
          tuple_text(right.sizes())));
}

// As `batch` and then the matrix, with at least one batch dimension.
Layout over_batch(const Layout& matrices, IntSpan batch) {
  DimVector sizes = batch.empty() ? DimVector{1} : DimVector(batch);
  sizes.append(matrices.sizes().last(2));
  return broadcast_layout(matrices, sizes);
}

// The kernel takes one batch dimension, so the others are walked here.
void multiply_batches(kernels::Backend& backend, const std::array<kernels::StridedView, 3>& views,
                      const std::array<Layout, 3>& layouts) {
  walk_indices(layouts[0].sizes().first(layouts[0].rank() - 3), [&](IntSpan index) {
    std::array<Layout, 3> parts;
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = {{layouts[i].sizes().last(3), layouts[i].strides().last(3)},
                  layouts[i].offset_of(index)};
    }
    backend.matmul(part_of(views[0], parts[0]), part_of(views[1], parts[1]),
                   part_of(views[2], parts[2]));
    return true;
  });
}

void derive_product(OpScope& op, const Tensor& left, const Tensor& right) {
  if (left.rank() == 2 && right.rank() == 2) return derive_matrix_product(op, 0, left, right);
  const bool row = left.rank() == 1;
  const bool column = right.rank() == 1;
  if (column) op.check_in_order({&left, &right});
  const auto as_matrices = [=](Tensor grad) {
    if (column) grad = unsqueeze(grad, -1);
    return row ? unsqueeze(grad, -2) : grad;
  };
  op.derive(0, {right}, [=](const Backward& b) {
    const Tensor grad =
        matmul(as_matrices(b.grad), column ? unsqueeze(b[0], 0) : transpose_last_two(b[0]));
    return row ? select(grad, -2, 0) : grad;
  });
  op.derive(1, {left}, [=](const Backward& b) {
    const Tensor grad =
        matmul(row ? unsqueeze(b[0], 1) : transpose_last_two(b[0]), as_matrices(b.grad));
    return column ? select(grad, -1, 0) : grad;
  });
}

Tensor multiply(const OpInfo& info, const Tensor& left, const Tensor& right,
                const Destination& into) {
  OpScope op(info, {&left, &right}, into);
  const Factors factors(left, right);
  derive_product(op, left, right);
  // PyTorch's bmm compares the dtypes only if there is something to multiply.
  const bool is_empty = left.numel() == 0 || right.numel() == 0;
  if (left.dtype() != right.dtype() && !(is_empty && left.rank() == 3 && right.rank() == 3)) {
    throw RuntimeError(
        "a matrix product needs one dtype, but got {} and {}\nhelp: convert one with .to(dtype)",
        name_of(left.dtype()), name_of(right.dtype()));
  }
  if (left.dtype() == Dtype::kBool && (factors.sizes.empty() || !is_empty))
    refuse_dtype(Dtype::kBool);
  Result result = {contiguous_layout(factors.sizes), right.dtype(),
                   common_device(op.write().inputs)};
  return op.produce(result, [&](const WriteGate& gate) {
    if (left.numel() == 0) return zero_elements(gate.backend(), gate.output());
    const Layout product = contiguous_layout(factors.batch_of(factors.rows(), factors.columns()));
    multiply_batches(gate.backend(), {gate.output(), gate.input(0), gate.input(1)},
                     {over_batch(product, factors.batch), over_batch(factors.a, factors.batch),
                      over_batch(factors.b, factors.batch)});
  });
}

Tensor multiply_batched(const Tensor& left, const Tensor& right, const Destination& into) {
  const bool steps_show = autograd::requires_grad(left) || autograd::requires_grad(right) ||
                          left.dtype() != right.dtype();
  if (steps_show && into.is_fresh()) return product_in_steps(left, right);
  OpInfo info = kBmm;
  if (into.is_out()) info.write.allows_expanded = writes_batch_directly(left, right, into.tensor());
  return multiply(info, left, right, into);
}

// PyTorch makes a row of the vector, and squeezes the product in place.
Tensor row_product(const Tensor& vector, const Tensor& matrix, const Destination& into) {
  const Factors checked(vector, matrix);
  const Tensor row =
      mm(vector.is_sparse() ? sparse::as_row(vector) : unsqueeze(vector, 0), matrix, into);
  return squeeze(row, 0, Destination::in_place(row));
}

}  // namespace

void derive_matrix_product(OpScope& op, size_t first, const Tensor& left, const Tensor& right,
                           Scalar scale) {
  // A factor that lies by columns gets a gradient that does too.
  const auto product_like = [scale](const Tensor& factor) {
    const bool by_columns =
        factor.rank() == 2 && factor.stride(0) == 1 && factor.stride(1) == factor.size(0);
    return [=](const Tensor& a, const Tensor& b) {
      const Tensor product =
          by_columns ? transpose_matrix(mm(transpose_matrix(b), transpose_matrix(a))) : mm(a, b);
      return times(product, scale);
    };
  };
  op.derive(first, {right}, [product_of = product_like(left)](const Backward& b) {
    return product_of(b.grad, transpose_matrix(b[0]));
  });
  op.derive(first + 1, {left}, [product_of = product_like(right)](const Backward& b) {
    return product_of(transpose_matrix(b[0]), b.grad);
  });
}

Tensor matmul(const Tensor& left, const Tensor& right, Destination into) {
  if (left.rank() == 1 && right.rank() == 2) return row_product(left, right, into);
  if (left.is_sparse() || right.is_sparse()) return sparse::matmul(left, right, into);
  if (left.rank() <= 2 && right.rank() <= 2)
    return multiply(right.rank() == 2 ? kMm : left.rank() == 2 ? kMv : kDot, left, right, into);
  std::vector<HiddenCopy> copies = copies_in_product(left, right, into);
  Tensor product = multiply_batched(left, right, into);
  note_copies(std::move(copies), product, into);
  return product;
}

Tensor dot(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 1, 1);
  return matmul(left, right, into);
}

Tensor mv(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 2, 1);
  return matmul(left, right, into);
}

Tensor mm(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 2, 2);
  return matmul(left, right, into);
}

Tensor bmm(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 3, 3);
  if (left.size(0) != right.size(0)) {
    throw RuntimeError("bmm needs batches of one length, but got {} and {}\nmatmul and @ broadcast",
                       left.size(0), right.size(0));
  }
  return multiply(kBmm, left, right, into);
}

Tensor outer(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 1, 1);
  return binary<kernels::Multiply>(view(left, DimVector{left.size(0), 1}), right, into);
}

}  // namespace tsh

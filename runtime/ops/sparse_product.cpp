// Matrix products with a sparse factor.

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/batched_product.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/factors.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/interleave.h"
#include "runtime/ops/join.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/sparse_entries.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh::sparse {
namespace {

constexpr OpInfo kSparseMm = op_info("mm", "MmBackward0");
constexpr OpInfo kSparseMv = op_info("mv", "MvBackward0");
constexpr OpInfo kAsRow = op_info("unsqueeze", "UnsqueezeBackward0");

// Entries are taken in batches of about this many products, so that the temporaries stay in cache.
// A GPU gains more from having few batches.
int64_t batch_elements(Device device) { return int64_t{1} << (device == Device::kCuda ? 26 : 18); }

Tensor row_of(const Tensor& indices, int64_t dim) { return select(indices, 0, dim); }

void check_factors(const Tensor& left, const Tensor& right) {
  for (const Tensor* factor : {&left, &right}) {
    if (factor->rank() == 2) continue;
    throw Error(std::min(left.rank(), right.rank()) < 2 ? kIndexError : kRuntimeError,
                fmt::format("{} needs matrices, but got sizes {}; x[:, None] makes a column",
                            context.operation.name, tuple_text(factor->sizes())));
  }
  for (const Tensor* factor : {&left, &right}) {
    if (!factor->is_sparse() || parts_of(*factor).sparse_dim() == 2) continue;
    throw RuntimeError(
        "a sparse factor needs 2 sparse dimensions and no dense one, but sizes {} have {} "
        "sparse\nhelp: convert with .to_dense()",
        tuple_text(factor->sizes()), parts_of(*factor).sparse_dim());
  }
  const Factors checked(left, right);
  // Without entries, PyTorch returns zeros before it looks at the dtypes.
  const bool is_blank = left.is_sparse() && !right.is_sparse() && parts_of(left).nnz() == 0;
  if (left.dtype() != right.dtype() && !is_blank) {
    throw RuntimeError(
        "a matrix product needs one dtype, but got {} and {}\nhelp: convert with .to()",
        name_of(left.dtype()), name_of(right.dtype()));
  }
  if (left.dtype() == Dtype::kBool && !is_blank) refuse_dtype(Dtype::kBool);
  common_device(std::array{&left, &right});
}

Tensor sparse_by_dense(const Tensor& left, const Tensor& right) {
  const Parts& parts = parts_of(left);
  check_indices(parts.indices, left.sizes());
  const Tensor result =
      zeros(contiguous_layout(DimVector{left.size(0), right.size(1)}), TensorOptions().like(right));
  const int64_t batch = batch_elements(right.device()) / (right.size(1) + 1) + 1;
  for (int64_t start = 0; start < parts.nnz(); start += batch) {
    const int64_t count = std::min(batch, parts.nnz() - start);
    const Tensor indices = narrow(parts.indices, 1, start, count);
    const Tensor scaled_rows = index_select(right, 0, row_of(indices, 1)) *
                               unsqueeze(narrow(parts.values, 0, start, count), 1);
    index_add(result, 0, row_of(indices, 0), scaled_rows, 1, Destination::in_place(result));
  }
  record_step(result, StepKind::kComputed, &parts.values);
  return result;
}

// Pairs each entry on the left with those on the right whose row is its column.
Tensor sparse_by_sparse(const Tensor& left, const Tensor& right) {
  const Parts& a = parts_of(left);
  const Parts& b = parts_of(right);
  check_indices(a.indices, left.sizes());
  const Groups sorted = Groups::by_position(b.indices, right.sizes());
  const Tensor b_indices = sorted.indices();
  const Tensor b_rows = narrow(b_indices, 0, 0, 1);
  // The entries of one row on the right are neighbours, and the groups ascend as the rows do.
  const Groups rows =
      Groups::by_position(cat(std::array{b_rows, narrow(a.indices, 0, 1, 1)}, 1), right.sizes());
  const Tensor row_lengths =
      rows.sums(full(contiguous_layout(b_rows.sizes().last(1)), 1, TensorOptions().like(b_rows)));
  const Tensor wanted = narrow(rows.group_of_entry(), 0, b_rows.numel(), a.nnz());
  const Tensor matches = index_select(row_lengths, 0, wanted);

  // An entry's pairs end where its matches do, so counting back from both ends finds its partners.
  const Tensor lefts = repeated_positions(matches, left.device());
  const Tensor shifts = index_select(cumsum(row_lengths, 0), 0, wanted) - cumsum(matches, 0);
  const std::array pairs = {lefts, arange(0, lefts.numel(), 1, TensorOptions().like(lefts)) +
                                       index_select(shifts, 0, lefts)};
  const auto picked = [&](const Tensor& vector, size_t side) {
    return index_select(vector, 0, pairs[side]);
  };
  return coalesce(from_parts(
      stack(std::array{picked(row_of(a.indices, 0), 0), picked(row_of(b_indices, 1), 1)}, 0),
      picked(a.values, 0) * picked(sorted.sums(b.values), 1),
      DimVector{left.size(0), right.size(1)}, false));
}

Tensor product(const Tensor& left, const Tensor& right) {
  if (left.is_sparse())
    return right.is_sparse() ? sparse_by_sparse(left, right) : sparse_by_dense(left, right);
  if (!right.is_sparse()) return tsh::mm(left, right);
  return transpose_matrix(sparse_by_dense(transpose_matrix(right), transpose_matrix(left)));
}

// The product at the given entries alone, as the whole may be far larger than memory.
Tensor product_at(const Tensor& left, const Tensor& right, const Tensor& indices) {
  if (left.is_sparse() || right.is_sparse()) return gradient_at(product(left, right), indices);
  const DimVector sizes = {left.size(0), right.size(1)};
  const Tensor distinct = Groups::by_position(indices, sizes).indices();
  const Tensor terms = index_select(left, 0, row_of(distinct, 0)) *
                       index_select(transpose_matrix(right), 0, row_of(distinct, 1));
  return from_parts(distinct, tsh::sum(terms, DimVector{1}, false), sizes, distinct.size(1) < 2);
}

// States the gradient of `own`. With `masks`, a sparse factor gets one only at its own entries, so
// its indices are saved last. Before them comes the other factor, a sparse one as its two parts.
void derive_factor(OpScope& op, size_t side, const Tensor& own, const Tensor& other, bool masks) {
  if (!op.needs(side)) return;
  std::vector<Tensor> saved = other.is_sparse()
                                  ? std::vector{counted_indices(other), counted_values(other)}
                                  : std::vector{other};
  masks &= own.is_sparse();
  if (masks) saved.push_back(counted_indices(own));
  const auto derivative = [side, masks, is_sparse = other.is_sparse(),
                           layout = other.layout()](const Backward& b) {
    const Tensor turned =
        transpose_matrix(is_sparse ? from_parts(b[0], b[1], layout.sizes(), false) : b[0]);
    const Tensor& left = side == 0 ? b.grad : turned;
    const Tensor& right = side == 0 ? turned : b.grad;
    return masks ? product_at(left, right, b.saved.back().tensor()) : product(left, right);
  };
  op.add_derivative(side, std::vector<ToSave>(saved.begin(), saved.end()), derivative);
}

Tensor multiply_matrices(const OpInfo& info, const Tensor& left, const Tensor& right, bool masks) {
  check_factors(left, right);
  OpScope op(info, {&left, &right});
  derive_factor(op, 0, left, right, masks);
  derive_factor(op, 1, right, left, masks);
  return op.finish(product(left, right));
}

// The columns of all the matrices, side by side, are one matrix.
Tensor vector_by_batch(const Tensor& vector, const Tensor& batch) {
  const Tensor turned = transpose_last_two(batch);
  const IntSpan sizes = turned.sizes().first(turned.rank() - 1);
  const bool is_one_matrix = element_count(sizes.first(sizes.size() - 1)) == 1;
  if (!is_one_matrix && !autograd::requires_grad(vector) && !has_evenly_spaced_rows(turned)) {
    throw RuntimeError(
        "a sparse vector cannot be broadcast over a batch of sizes {}\nhelp: convert with "
        ".to_dense()",
        tuple_text(batch.sizes()));
  }
  const Tensor columns = reshape(turned, DimVector{element_count(sizes), turned.sizes().back()});
  return unsafe_view(tsh::matmul(vector, transpose_matrix(columns)), sizes);
}

}  // namespace

Tensor as_row(const Tensor& vector) {
  OpScope op(kAsRow, {&vector});
  op.derive(0, {}, [](const Backward& b) { return select(to_dense(b.grad), 0, 0); });
  const Parts& parts = parts_of(vector);
  const Tensor rows =
      zeros(contiguous_layout(parts.indices.sizes()), TensorOptions().like(parts.indices));
  return op.finish(from_parts(tsh::cat(std::array{rows, parts.indices}, 0), parts.values,
                              DimVector{1, vector.size(0)}, parts.coalesced));
}

Tensor mm(const Tensor& left, const Tensor& right) {
  const bool both = left.is_sparse() && right.is_sparse();
  return multiply_matrices(
      kSparseMm.with_backward(both ? "SparseSparseMatmulBackward0" : "SparseAddmmBackward0"), left,
      right, true);
}

Tensor matmul(const Tensor& left, const Tensor& right, const Destination& into) {
  if (!into.is_fresh() || (left.rank() == 1 && right.rank() == 1)) refuse_sparse();
  const Factors checked(left, right);
  if (left.rank() == 1 && !right.is_sparse()) return vector_by_batch(left, right);
  if (left.rank() > 2 && !left.is_sparse() && right.rank() == 2) return folded_product(left, right);
  // Only for the sake of a gradient does PyTorch turn such a product around.
  if (left.rank() == 2 && right.rank() > 2 && !right.is_sparse() && autograd::requires_grad(left))
    return transposed_folded_product(left, right);
  if (right.is_sparse() || right.rank() != 1)
    return multiply_matrices(kSparseMm, left, right, false);
  return composite(kSparseMv, {&left, &right}, {}, [&](const Tensor& matrix) {
    return select(multiply_matrices(kSparseMm, matrix, unsqueeze(right, 1), false), 1, 0);
  });
}

}  // namespace tsh::sparse

// Moving a sparse tensor's entries, by changing their indices.

#include "runtime/base/error.h"
#include "runtime/gate/relayout.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/join.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/sparse_entries.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh::sparse {
namespace {

constexpr OpInfo kSparseCat = op_info("cat", "CatBackward0");

Tensor shifted(const Tensor& indices, int dim, int64_t by) {
  const Tensor copy = tsh::clone(indices);
  const Tensor row = select(copy, 0, dim);
  tsh::add(row, by, 1, Destination::in_place(row));
  return copy;
}

// `values` among zeros, from `start` on along a dimension that grows to `size`.
Tensor padded(const Tensor& values, int dim, int64_t start, int64_t size) {
  DimVector sizes = values.sizes();
  sizes[dim] = size;
  const Tensor all = zeros(contiguous_layout(sizes), TensorOptions().like(values));
  tsh::copy_into(narrow(all, dim, start, values.size(dim)), values);
  return all;
}

DimVector joined_sizes(TensorSpan tensors, int dim) {
  const Tensor& first = tensors[0];
  DimVector sizes = first.sizes();
  for (size_t i = 1; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (!tensor.is_sparse()) {
      throw RuntimeError(
          "input {} is dense, but input 0 is sparse\nhelp: convert it with .to_sparse()", i);
    }
    DimVector others = tensor.sizes();
    if (tensor.rank() == first.rank()) others[dim] = first.size(dim);
    if (!same(others, first.sizes()) ||
        parts_of(tensor).sparse_dim() != parts_of(first).sparse_dim()) {
      // Along a dense dimension that the values of this input lack, PyTorch raises IndexError.
      const bool indexes_missing_dim =
          dim - parts_of(first).sparse_dim() + 1 >= parts_of(tensor).values.rank();
      throw Error(
          indexes_missing_dim ? kIndexError : kRuntimeError,
          fmt::format("input {} has sizes {} with {} sparse dimensions, but input 0 has {} with "
                      "{}\nthey may differ only in the size of dim {}, along which they are joined",
                      i, tuple_text(tensor.sizes()), parts_of(tensor).sparse_dim(),
                      tuple_text(first.sizes()), parts_of(first).sparse_dim(), dim));
    }
    sizes[dim] = checked_add(sizes[dim], tensor.size(dim));
  }
  return sizes;
}

Tensor stretch_gradient(const Backward& b, int dim, int64_t start) {
  if (same(b.sizes, DimVector{0})) return zero_gradient(b);
  if (!b.grad.is_sparse()) return narrow(b.grad, dim, start, b.sizes[dim]);
  throw NotImplementedError(
      "a sparse gradient cannot pass through cat, in PyTorch either\nhelp: join the .to_dense() of "
      "each tensor instead");
}

}  // namespace

Tensor transpose(const Tensor& input, int dim0, int dim1, const Destination& into) {
  const Parts& parts = parts_of(input);
  if (dim0 != dim1 && std::max(dim0, dim1) >= parts.sparse_dim()) {
    throw RuntimeError(
        "only sparse dimensions can be transposed, but dim {} of sizes {} is dense\nhelp: convert "
        "with .to_dense() first",
        std::max(dim0, dim1), tuple_text(input.sizes()));
  }
  DimVector sizes = input.sizes();
  const Tensor indices = tsh::clone(parts.indices);
  if (dim0 != dim1) {
    std::swap(sizes[dim0], sizes[dim1]);
    tsh::copy_into(select(indices, 0, dim0), select(parts.indices, 0, dim1));
    tsh::copy_into(select(indices, 0, dim1), select(parts.indices, 0, dim0));
  }
  const bool coalesced = parts.coalesced && (dim0 == dim1 || parts.nnz() == 0);
  if (into.is_in_place()) {
    tsh::copy_into(counted_indices(input), indices);
    rebind_unversioned(input, from_parts(parts.indices, parts.values, sizes, coalesced));
    return input;
  }
  // PyTorch copies the entries, yet calls the result a view.
  return make_view(input, from_parts(indices, tsh::clone(parts.values), sizes, coalesced));
}

Tensor cat(TensorSpan tensors, int64_t dim, const Destination& into) {
  if (!into.is_fresh()) refuse_sparse();
  const int d = wrap_dim(dim, tensors[0].rank());
  const int sparse_dim = parts_of(tensors[0]).sparse_dim();
  const DimVector sizes = joined_sizes(tensors, d);
  const std::vector<const Tensor*> inputs = refs_to(tensors);
  OpScope op(kSparseCat, inputs);

  std::vector<Tensor> indices;
  std::vector<Tensor> values;
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    op.derive(indices.size(), {}, [=](const Backward& b) { return stretch_gradient(b, d, start); });
    const Parts& parts = parts_of(tensor);
    check_indices(parts.indices, tensor.sizes());  // Shifted, a bad index could pass as valid.
    indices.push_back(d < sparse_dim ? shifted(parts.indices, d, start) : parts.indices);
    values.push_back(d < sparse_dim ? parts.values
                                    : padded(parts.values, d - sparse_dim + 1, start, sizes[d]));
    start += tensor.size(d);
  }
  const Tensor all = tsh::cat(indices, 1);
  return op.finish(from_parts(all, tsh::cat(values, 0), sizes, all.size(1) < 2));
}

}  // namespace tsh::sparse

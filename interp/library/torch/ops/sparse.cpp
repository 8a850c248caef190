#include "interp/library/torch/nested.h"
#include "interp/library/torch/op_table.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Flag = std::optional<bool>;

Tensor construct(const Value& indices, const Value& values, std::optional<IntSpan> size,
                 Flag check_invariants, Flag is_coalesced, const TensorOptions& options) {
  const Tensor blocks = is_tensor(values) ? to(as_tensor(values), {options.dtype, options.device})
                                          : from_nested_lists(values, options);
  const Tensor where = is_tensor(indices)
                           ? as_tensor(indices)
                           : from_nested_lists(indices, {Dtype::kInt64, blocks.device()});
  Tensor result = sparse::construct(where, blocks, size, is_coalesced);
  if (check_invariants.value_or(false)) sparse::check_invariants(result);
  return result;
}

int64_t sparse_dim_of(const Tensor& x) {
  return x.is_sparse() ? sparse::parts_of(x).sparse_dim() : 0;
}

void declare_parts(OpTable& table) {
  table.add(sparse_dim_of, {"sparse_dim", "input", kInspects, kMethod,
                            "How many leading dimensions the indices address.",
                            "eye(2).to_sparse(1).sparse_dim()"});
  table.add([](const Tensor& x) { return x.rank() - sparse_dim_of(x); },
            {"dense_dim", "input", kInspects, kMethod, "How many dimensions each value has.",
             "eye(2).to_sparse(1).dense_dim()"});
  table.add([](const Tensor& x) { return sparse::parts_of(x, kNotImplementedError).nnz(); },
            {"_nnz", "input", kInspects, kMethod,
             "The number of stored entries, with repeats and zeros.", "eye(2).to_sparse()._nnz()"});
  table.add([](const Tensor& x) { return sparse::parts_of(x).coalesced; },
            {"is_coalesced", "input", kInspects, kMethod,
             "Whether the entries are known to be sorted and distinct.",
             "sparse_coo_tensor([[0, 1]], [5, 6]).is_coalesced()"});
  table.add(sparse::raw_indices, {"_indices", "input", kView, kMethod,
                                  "The stored indices, under the sparse tensor's version counter.",
                                  "sparse_coo_tensor([[2, 0]], [5, 6])._indices()"});
  table.add(sparse::raw_values,
            {"_values", "input", kView, kMethod,
             "The stored values, under the sparse tensor's version counter and without history.",
             "sparse_coo_tensor([[2, 0]], [5, 6])._values()"});
  table.add(sparse::indices,
            {"indices", "input", kView, kMethod, "As _indices, for a coalesced tensor.",
             "eye(2).to_sparse().indices()"});
  table.add(sparse::values, {"values", "input", kView, kMethod,
                             "As _values, for a coalesced tensor, and differentiable.",
                             "eye(2).to_sparse().values()"});
}

}  // namespace

void declare_sparse_ops(OpTable& table) {
  table.start_family("Sparse");
  table
      .add(construct,
           {"sparse_coo_tensor",
            "indices, values, size=None, *, check_invariants=None, is_coalesced=None", kViewOrCopy,
            kFunction,
            "A sparse tensor on the memory of its indices and values, which it copies only to "
            "convert. Each column of indices is one entry.",
            "sparse_coo_tensor([[0, 1], [2, 0]], [3.0, 4.0], (2, 3))"})
      .overload(
          [](IntSpan size, Flag /*check_invariants*/, const TensorOptions& options) {
            return sparse::without_entries(size, static_cast<int>(size.size()),
                                           options.dtype_or_float(), options.device_or_default());
          },
          "size, *, check_invariants=None");
  table.add(sparse::to_sparse,
            {"to_sparse to_sparse_coo", "input, sparse_dim=None", kViewOrCopy, kMethod,
             "The nonzero elements, or blocks, as a coalesced tensor. A sparse input is returned "
             "itself.",
             "eye(2).to_sparse()"});
  table.add(sparse::to_dense,
            {"to_dense", "input", kViewOrCopy, kMethod,
             "Zeros, with each entry added at its position. A dense input is returned itself.",
             "sparse_coo_tensor([[2, 0, 2]], [1, 2, 3]).to_dense()"});
  table.add(sparse::coalesce,
            {"coalesce", "input", kViewOrCopy, kMethod,
             "The input itself if it is coalesced, else a copy with the entries sorted and repeats "
             "added up.",
             "sparse_coo_tensor([[2, 0, 2]], [1, 2, 3]).coalesce()"});
  declare_parts(table);
}

}  // namespace tsh::interp

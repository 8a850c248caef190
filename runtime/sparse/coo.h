#pragma once

// Sparse tensors in coordinate form: how one is made of its two parts, and taken apart again.

#include <optional>

#include "runtime/ops/copy.h"

namespace tsh::sparse {

// Shallow copies of what the tensor was built from: they share its storages and version counters,
// but not its layouts or autograd state. No script can reach them, so their shapes stay right for
// good, though any alias can change their elements. An operation in place swaps in other Parts.
struct Parts final : RefCounted {
  Parts(Tensor where, Tensor what, bool is_coalesced)
      : indices(std::move(where)), values(std::move(what)), coalesced(is_coalesced) {}

  int sparse_dim() const { return static_cast<int>(indices.size(0)); }
  int64_t nnz() const { return indices.size(1); }

  const Tensor indices;  // int64, with one row for each sparse dimension and a column per entry.
  const Tensor values;   // One block of the dense dimensions' sizes for each entry.
  const bool coalesced;  // The entries are known to be sorted and distinct.
};

// Refuses a dense tensor.
const Parts& parts_of(const Tensor& tensor);

// For parts whose shapes fit by construction. Records no history.
Tensor from_parts(const Tensor& indices, const Tensor& values, IntSpan sizes, bool coalesced);
// Gives `tensor` the parts and sizes of `source`. The version is the caller's business.
void take_parts(const Tensor& tensor, const Tensor& source);
// Makes `result` count as a view of the sparse tensor `of`. Autograd refuses to write to one.
Tensor as_view_of(const Tensor& of, Tensor result);
// Where the result of an operation goes: nowhere further, or in place of the destination's entries.
Tensor deliver(const Tensor& result, const Destination& into);

// sparse_coo_tensor. Without `sizes`, they are the least that hold the indices.
Tensor construct(const Tensor& indices, const Tensor& values, std::optional<IntSpan> sizes,
                 std::optional<bool> coalesced = {});
Tensor without_entries(IntSpan sizes, int sparse_dim, Dtype dtype, Device device);
// Refuses an index out of range, and a false claim to be coalesced.
void check_invariants(const Tensor& tensor);

// The parts under the sparse tensor's own version counter, and without history: what an operation
// writes through, what a derivative saves, and what the explorer calls s._indices() and
// s._values().
Tensor counted_indices(const Tensor& tensor);
Tensor counted_values(const Tensor& tensor);

// _indices() and _values().
Tensor raw_indices(const Tensor& tensor);
Tensor raw_values(const Tensor& tensor);
// These need a coalesced tensor, and values() is differentiable.
Tensor indices(const Tensor& tensor);
Tensor values(const Tensor& tensor);

Tensor coalesce(const Tensor& input);
Tensor to_dense(const Tensor& input);
Tensor to_sparse(const Tensor& input, std::optional<int64_t> sparse_dim);

// What the dense operations of these names hand over to.
Tensor clone(const Tensor& input);
Tensor to(const Tensor& input, const Conversion& conversion);
Tensor copy_into(const Tensor& destination, const Tensor& source);
Tensor fill_zeros(const Tensor& destination);

}  // namespace tsh::sparse

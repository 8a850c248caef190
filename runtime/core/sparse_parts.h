#pragma once

// A sparse tensor in coordinate form is two strided ones.

#include "runtime/base/error.h"
#include "runtime/core/tensor.h"

namespace tsh::sparse {

// Shallow copies of the indices and values that the tensor was built from: they share those
// tensors' storages and version counters, but not their layouts or autograd state. No script can
// reach them, so their shapes never change, though any alias can change their elements. An
// operation in place replaces the whole Parts.
struct Parts final : RefCounted {
  Parts(Tensor where, Tensor what, bool is_coalesced)
      : indices(std::move(where)), values(std::move(what)), coalesced(is_coalesced) {}

  int sparse_dim() const { return static_cast<int>(indices.size(0)); }
  int64_t nnz() const { return indices.size(1); }

  const Tensor indices;  // int64, with one row for each sparse dimension and a column per entry.
  const Tensor values;   // One block of the dense dimensions' sizes for each entry.
  const bool coalesced;  // The entries are known to be sorted and distinct.
};

// Raises `error` for a strided tensor.
const Parts& parts_of(const Tensor& tensor, const ErrorClass& error = kRuntimeError);

// For parts whose shapes fit by construction. Autograd does not record it.
Tensor from_parts(const Tensor& indices, const Tensor& values, IntSpan sizes, bool coalesced);

// The parts under the sparse tensor's own version counter, and without history: what an operation
// writes through, what a derivative saves, and what the explorer calls s._indices() and
// s._values().
Tensor counted_indices(const Tensor& tensor);
Tensor counted_values(const Tensor& tensor);

}  // namespace tsh::sparse

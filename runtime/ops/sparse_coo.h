#pragma once

// Making, converting and taking apart sparse tensors in coordinate form.

#include <optional>

#include "runtime/core/sparse_parts.h"
#include "runtime/ops/copy.h"

namespace tsh::sparse {

// Returns a fresh `result` as it is. In place or with out=, it replaces the destination's entries.
Tensor deliver(const Tensor& result, const Destination& into);

// sparse_coo_tensor. Without `sizes`, they are the least that hold the indices.
Tensor construct(const Tensor& indices, const Tensor& values, std::optional<IntSpan> sizes,
                 std::optional<bool> coalesced = {});
Tensor without_entries(IntSpan sizes, int sparse_dim, Dtype dtype, Device device);
// Refuses an index out of range, and a false claim to be coalesced.
void check_invariants(const Tensor& tensor);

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

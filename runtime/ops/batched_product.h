#pragma once

// How PyTorch reduces a product with a batch to plain ones, where that shows.

#include "runtime/core/tensor.h"

namespace tsh {

// Whether the matrices of a batch lie in memory as one tall matrix.
bool has_evenly_spaced_rows(const Tensor& batch);
// Whether PyTorch's should_fold treats the batch as that matrix even if nothing requires grad.
bool folds_without_grad(const Tensor& left, const Tensor& right);
// That tall matrix, or a copy that is one, times a matrix or a vector.
Tensor folded_product(const Tensor& batch, const Tensor& other);
// The same for a matrix or a vector times a batch, computed as the transpose of the product.
Tensor transposed_folded_product(const Tensor& other, const Tensor& batch);

// matmul as the reshapes and plain products that PyTorch makes of it. These decide the nodes, and
// whether backward saves an operand itself or a copy that no later write can change.
Tensor product_in_steps(const Tensor& left, const Tensor& right);

// Whether PyTorch hands `out` to bmm or mv, which let it be expanded. It reshapes out= as it does
// the operands, and if that is no view it copies the product back; for a folded batch this raises.
bool writes_batch_directly(const Tensor& left, const Tensor& right, const Tensor& out);

}  // namespace tsh

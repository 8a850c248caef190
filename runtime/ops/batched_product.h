#pragma once

// How PyTorch reduces a product with a batch to plain ones, where that shows.

#include "runtime/core/tensor.h"

namespace tsh {

// Whether the matrices of a batch lie in memory as one tall matrix.
bool has_evenly_spaced_rows(const Tensor& batch);
// That tall matrix, or a copy that is one, times a matrix or a vector.
Tensor folded_product(const Tensor& batch, const Tensor& other);

// The steps decide the nodes, and whether backward keeps an operand itself or a copy, which no
// later write can spoil.
Tensor product_in_steps(const Tensor& left, const Tensor& right);

// PyTorch reshapes out= as it does the operands. If that is no view it copies the product back,
// which fails for a folded batch or an expanded tensor.
void check_batched_out(const Tensor& left, const Tensor& right, const Tensor& out);

}  // namespace tsh

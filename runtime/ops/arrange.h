#pragma once

// Copies that put whole tensors into a pattern, or turn them.

#include <cstdint>

#include "runtime/ops/views.h"

namespace tsh {

// A vector stands for a row, and a zero-dimensional tensor for a block of one element.
Tensor block_diag(TensorSpan blocks);
Tensor diagflat(const Tensor& input, int64_t offset);
// flipud for `dim` 0, and fliplr for 1.
Tensor flip_leading(const Tensor& input, int dim);
// Turns from the first of the two `dims` towards the second.
Tensor rot90(const Tensor& input, int64_t turns, IntSpan dims);

// A row for each way to pick one element from each vector.
Tensor cartesian_prod(TensorSpan vectors);
// A row for each way to pick `count` elements of a vector, in their order.
Tensor combinations(const Tensor& input, int64_t count, bool with_replacement);

}  // namespace tsh

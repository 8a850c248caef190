#pragma once

// Operations that make indices.

#include <cstdint>
#include <vector>

#include "runtime/ops/creation.h"

namespace tsh {

// The rows and then the columns of the elements that tril or triu keeps, as a matrix of two rows.
Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset, const TensorOptions& options);
Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset, const TensorOptions& options);

// Positions in a flattened tensor of `sizes`, as one index for each dimension. They wrap around.
std::vector<Tensor> unravel_index(const Tensor& positions, IntSpan sizes);

}  // namespace tsh

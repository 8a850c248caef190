#pragma once

// Giving the same elements another shape or dtype: as a view, or as a copy where strides fail.

#include <cstdint>

#include "runtime/graph/node.h"

namespace tsh {

// One size may be -1, and is then inferred.
Tensor view(const Tensor& input, IntSpan sizes);
Tensor reshape(const Tensor& input, IntSpan sizes);
// PyTorch's _unsafe_view, for a temporary that the user must not see: the result has no base.
Tensor unsafe_view(const Tensor& temporary, IntSpan sizes);
Tensor flatten(const Tensor& input, int64_t start_dim = 0, int64_t end_dim = -1);
Tensor ravel(const Tensor& input);
Tensor unflatten(const Tensor& input, int64_t dim, IntSpan sizes);
Tensor view_as_dtype(const Tensor& input, Dtype dtype);

// The derivative of whatever changes the sizes alone.
Tensor reshape_back(const autograd::Backward& b);

}  // namespace tsh

#pragma once

// Ordering along one dimension. Equal elements always keep their order, and NaN is greatest.

#include "runtime/ops/reduce.h"

namespace tsh {

Tensor argsort(const Tensor& input, int64_t dim, bool descending);
// PyTorch has another node for a call that says stable=.
Extremes sort(const Tensor& input, int64_t dim, bool descending, bool says_stable = false);
Extremes topk(const Tensor& input, int64_t count, int64_t dim, bool largest);

}  // namespace tsh

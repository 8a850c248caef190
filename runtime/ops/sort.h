#pragma once

// Ordering along one dimension. NaN is greatest.

#include "runtime/ops/reduce.h"

namespace tsh {

Tensor argsort(const Tensor& input, int64_t dim, bool descending, bool stable = false);
// PyTorch has another node for a call that says stable=.
Extremes sort(const Tensor& input, int64_t dim, bool descending, std::optional<bool> stable = {});
Extremes topk(const Tensor& input, int64_t count, int64_t dim, bool largest, bool sorted);

}  // namespace tsh

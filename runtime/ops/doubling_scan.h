#pragma once

// Running results that have no kernel. Each element is combined with the one 1, 2, 4, … places
// before it (Hillis and Steele's scan), so a line of n elements takes log2(n) pointwise passes.

#include "runtime/ops/composite.h"

namespace tsh {

// NaN wins, and of equal elements the latest.
ValuesAndIndices cummax(const Tensor& input, int64_t dim, DestinationPair into = {});
ValuesAndIndices cummin(const Tensor& input, int64_t dim, DestinationPair into = {});

Tensor logcumsumexp(const Tensor& input, int64_t dim, Destination into = {});

}  // namespace tsh

#pragma once

// Sums that skip NaNs, and sums of exponentials.

#include "runtime/ops/reduce.h"

namespace tsh {

Tensor nansum(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype = {},
              Destination into = {});
Tensor nanmean(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype = {},
               Destination into = {});
Tensor logsumexp(const Tensor& input, IntSpan dims, bool keepdim, Destination into = {});

}  // namespace tsh

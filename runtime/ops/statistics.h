#pragma once

// What is computed from sums: spreads, norms, the trace and softmax.

#include "runtime/ops/reduce.h"

namespace tsh {

// The sum of squared deviations is divided by the count less `correction`.
Tensor variance(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                Destination into = {});
Tensor standard_deviation(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                          Destination into = {});

// The p-norm of the elements along `dims`, taken as one vector. `p` may be 0, negative or infinite.
Tensor norm(const Tensor& input, double p, ReducedDims dims, bool keepdim,
            std::optional<Dtype> dtype = {}, Destination into = {});

Tensor trace(const Tensor& matrix);

Tensor softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
               Destination into = {});
Tensor log_softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
                   Destination into = {});

}  // namespace tsh

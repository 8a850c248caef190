#pragma once

// What is computed from sums: variances, norms, the trace and softmax.

#include <vector>

#include "runtime/ops/reduce.h"

namespace tsh {

// The sum of squared deviations is divided by the count less `correction`.
Tensor variance(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                Destination into = {});
Tensor standard_deviation(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                          Destination into = {});
// These give the mean as well.
std::vector<Tensor> var_mean(const Tensor& input, ReducedDims dims, double correction,
                             bool keepdim);
std::vector<Tensor> std_mean(const Tensor& input, ReducedDims dims, double correction,
                             bool keepdim);

// The p-norm of the elements along `dims`, taken as one vector. `p` may be 0, negative or infinite.
Tensor norm(const Tensor& input, double p, ReducedDims dims, bool keepdim,
            std::optional<Dtype> dtype = {}, Destination into = {});
// The p-norm of input - other.
Tensor dist(const Tensor& input, const Tensor& other, double p);

// Scales down each slice along `dim` whose p-norm is above `limit`.
Tensor renorm(const Tensor& input, double p, int64_t dim, double limit, Destination into = {});

Tensor trace(const Tensor& matrix);

Tensor softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
               Destination into = {});
Tensor log_softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
                   Destination into = {});

}  // namespace tsh

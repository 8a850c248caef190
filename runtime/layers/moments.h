#pragma once

// What batch_norm and layer_norm have in common. They differ in the dimensions that they reduce.

#include <string_view>

#include "runtime/layers/layer_scope.h"

namespace tsh {

// The mean and the biased variance along some dimensions, which they keep with size 1.
struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments moments_of(const Tensor& input, IntSpan dims);

// 1 / sqrt(variance + eps).
Tensor inverse_deviation(const Tensor& variance, double eps);

// The input, shifted and scaled to a mean of 0 and a variance of 1.
struct Standardized {
  Standardized(const Tensor& input, const Tensor& center, Tensor inverse);

  // The gradient of the input from that of `values`, if the moments were its own along `dims`.
  Tensor through_own_moments(const Tensor& grad, IntSpan dims) const;

  Tensor scale;
  Tensor values;
};

// A parameter has the input's dtype, or float32 beside 16-bit floats.
void check_parameter_dtype(const Tensor& input, const OptionalTensor& parameter,
                           std::string_view role);

}  // namespace tsh

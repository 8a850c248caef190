#pragma once

// Operations that add a scaled term to their input.

#include <string_view>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

Tensor addcmul(const Tensor& input, const Tensor& left, const Tensor& right, Scalar value,
               Destination into = {});
Tensor addcdiv(const Tensor& input, const Tensor& dividend, const Tensor& divisor, Scalar value,
               Destination into = {});
Tensor lerp(const Tensor& start, const Tensor& end, const Operand& weight, Destination into = {});

// For these and the scaled products.

// `value` as the kernel for `dtype` sees it: an integer kernel drops the fraction.
Scalar factor_for(Scalar value, Dtype dtype);
// `tensor` itself if the factor is 1.
Tensor times(const Tensor& tensor, Scalar factor);
// `role` is the name of the parameter that `other` was given for.
void require_same_dtype(const Tensor& input, const Tensor& other, std::string_view role);

}  // namespace tsh

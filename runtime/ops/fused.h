#pragma once

// Operations that add a scaled term to their input.

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

Tensor addcmul(const Tensor& input, const Tensor& left, const Tensor& right, Scalar value,
               Destination into = {});
Tensor addcdiv(const Tensor& input, const Tensor& dividend, const Tensor& divisor, Scalar value,
               Destination into = {});
Tensor lerp(const Tensor& start, const Tensor& end, const Operand& weight, Destination into = {});
// A factor of 0 hides even the NaNs of its term.
Tensor addmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into = {});

}  // namespace tsh

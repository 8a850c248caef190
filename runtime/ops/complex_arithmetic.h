#pragma once

// Complex arithmetic, made of operations on the real and the imaginary parts.

#include <span>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

// What a pointwise functor gives for operands that meet in the complex dtype `common`. The result
// is fresh, and nothing is recorded.
Tensor complex_functor(int functor, std::span<const Operand> operands, Dtype common);

Tensor complex(const Tensor& real_part, const Tensor& imaginary_part, Destination into = {});
Tensor polar(const Tensor& length, const Tensor& direction, Destination into = {});

Tensor complex_abs(const Tensor& input, Destination into = {});
Tensor angle(const Tensor& input, Destination into = {});
Tensor conj_physical(const Tensor& input, Destination into = {});
Tensor isreal(const Tensor& input);

}  // namespace tsh

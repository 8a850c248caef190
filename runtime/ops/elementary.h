#pragma once

// Angles, exponentials and logarithms that are more than a functor.

#include <optional>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

Tensor atan(const Tensor& input, Destination into = {});
Tensor asinh(const Tensor& input, Destination into = {});
Tensor acosh(const Tensor& input, Destination into = {});
Tensor atanh(const Tensor& input, Destination into = {});
Tensor sinc(const Tensor& input, Destination into = {});
Tensor hypot(const Tensor& input, const Tensor& other, Destination into = {});
Tensor deg2rad(const Tensor& input, Destination into = {});
Tensor rad2deg(const Tensor& input, Destination into = {});

Tensor exp2(const Tensor& input, Destination into = {});
Tensor float_power(const Operand& input, const Operand& exponent, Destination into = {});
// The input is first clamped to [eps, 1 - eps], unless `eps` is missing or negative.
Tensor logit(const Tensor& input, std::optional<double> eps, Destination into = {});
Tensor logaddexp(const Tensor& input, const Tensor& other, Destination into = {});
Tensor logaddexp2(const Tensor& input, const Tensor& other, Destination into = {});
Tensor xlogy(const Operand& input, const Operand& other, Destination into = {});

// The derivative of lgamma, in float64. It records no history.
Tensor digamma(const Tensor& input);

}  // namespace tsh

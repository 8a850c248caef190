#pragma once

// Pointwise operations on the parts of a number: its sign, its fraction, its exponent, its factors,
// and whether it is NaN or infinite.

#include <optional>

#include "runtime/core/operand.h"
#include "runtime/ops/composite.h"

namespace tsh {

Tensor positive(const Tensor& input);
Tensor sgn(const Tensor& input, Destination into = {});
Tensor signbit(const Tensor& input, Destination into = {});
Tensor copysign(const Tensor& input, const Operand& other, Destination into = {});
Tensor heaviside(const Tensor& input, const Tensor& values, Destination into = {});

Tensor frac(const Tensor& input, Destination into = {});
Tensor ldexp(const Tensor& input, const Tensor& exponent, Destination into = {});
// The mantissa, from 0.5 up to 1 in magnitude, and in the place of indices the int32 exponent.
ValuesAndIndices frexp(const Tensor& input, DestinationPair into = {});
Tensor nextafter(const Tensor& input, const Tensor& other, Destination into = {});
Tensor lcm(const Tensor& input, const Tensor& other, Destination into = {});

Tensor isposinf(const Tensor& input, Destination into = {});
Tensor isneginf(const Tensor& input, Destination into = {});
// By default NaN becomes 0, and an infinity the dtype's highest or lowest value.
Tensor nan_to_num(const Tensor& input, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf, Destination into = {});
// As maximum and minimum, but a number wins over NaN.
Tensor fmax(const Tensor& input, const Tensor& other, Destination into = {});
Tensor fmin(const Tensor& input, const Tensor& other, Destination into = {});

}  // namespace tsh

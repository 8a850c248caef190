#include "runtime/core/float8.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tsh {
namespace {

constexpr uint8_t kSignBit = 0x80;
constexpr uint8_t kAllOnes = 0x7F;
constexpr float kFloatNan = std::numeric_limits<float>::quiet_NaN();

// A sign, an exponent and a mantissa. The magnitudes are the codes without the sign.
struct Float8Format {
  int mantissa_bits;
  int bias;
  uint8_t highest;   // The greatest finite magnitude.
  uint8_t overflow;  // The magnitude that a greater number gets.
  // "fnuz": there is one zero, and the code of the other is the only NaN.
  bool has_unsigned_zero = false;
};

Float8Format format_of(Dtype dtype) {
  if (dtype == Dtype::kFloat8E4M3FN) return {3, 7, 0x7E, 0x7E};
  if (dtype == Dtype::kFloat8E5M2) return {2, 15, 0x7B, 0x7C};
  if (dtype == Dtype::kFloat8E4M3FNUZ) return {3, 8, kAllOnes, kSignBit, true};
  return {2, 16, kAllOnes, kSignBit, true};
}

// An e8m0 is a float32's exponent alone. The leading digit stands for the mantissa when a tie is
// broken, so ties round up unless the number is subnormal.
uint8_t to_power_of_two(float value) {
  constexpr uint32_t kHalf = 1U << 22;
  const auto bits = std::bit_cast<uint32_t>(value);
  const auto exponent = static_cast<uint8_t>(bits >> 23);
  const uint32_t mantissa = bits & (2 * kHalf - 1);
  const bool rounds_up = exponent > 0 ? mantissa >= kHalf : mantissa > kHalf;
  return rounds_up && exponent < UINT8_MAX ? exponent + 1 : exponent;
}

}  // namespace

float from_float8(uint8_t bits, Dtype dtype) {
  if (dtype == Dtype::kFloat8E8M0FNU)
    return bits == UINT8_MAX ? kFloatNan : std::ldexp(1.0F, bits - 127);
  const Float8Format format = format_of(dtype);
  if (format.has_unsigned_zero && bits == kSignBit) return kFloatNan;
  const float sign = (bits & kSignBit) != 0 ? -1 : 1;
  const int magnitude = bits & kAllOnes;
  if (magnitude > format.highest)
    return std::copysign(magnitude == format.overflow ? INFINITY : kFloatNan, sign);
  const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
  const int steps = magnitude - ((exponent - 1) << format.mantissa_bits);
  return std::ldexp(sign * static_cast<float>(steps),
                    exponent - format.bias - format.mantissa_bits);
}

uint8_t to_float8(float value, Dtype dtype) {
  if (dtype == Dtype::kFloat8E8M0FNU) return to_power_of_two(value);
  const Float8Format format = format_of(dtype);
  const uint8_t sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return format.has_unsigned_zero ? kSignBit : sign | kAllOnes;
  if (std::isinf(value)) return sign | format.overflow;
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto steps = static_cast<int>(
      std::nearbyint(std::ldexp(std::fabs(value), format.mantissa_bits - exponent)));
  const int magnitude = ((exponent + format.bias - 1) << format.mantissa_bits) + steps;
  if (magnitude > format.highest) return sign | format.overflow;
  return magnitude == 0 && format.has_unsigned_zero ? 0 : sign | magnitude;
}

double smallest_normal(Dtype dtype) {
  if (dtype == Dtype::kFloat8E8M0FNU) return lowest_value(dtype);
  return std::ldexp(
      1.0, 1 - (is_storage_only(dtype) ? format_of(dtype).bias : std::ilogb(highest_value(dtype))));
}

}  // namespace tsh

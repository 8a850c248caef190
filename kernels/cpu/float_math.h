#pragma once

// float32 transcendental functions that vectorise, where a call to libm would not.
//
// Each reduces its argument and sums a Taylor series in double, to a relative error near 1e-13.
// Rounding that to float32 gives the correctly rounded result for all but a few arguments in a
// million. There is no fused multiply-add, so every instruction set gives the same bits.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "kernels/common/functors.h"

namespace tsh::kernels::cpu {
namespace float_math {

inline constexpr int kMantissaBits = 52;

// 1/first!, 1/(first + step)!, and so on.
template <size_t Terms>
constexpr std::array<double, Terms> inverse_factorials(int first, int step) {
  std::array<double, Terms> terms = {};
  for (size_t i = 0; i < Terms; ++i) {
    double factorial = 1;
    for (int factor = first + static_cast<int>(i) * step; factor > 1; --factor) factorial *= factor;
    terms[i] = 1 / factorial;
  }
  return terms;
}

// Horner's rule on the even and the odd terms side by side, which halves its chain of latencies.
template <size_t Terms>
  requires(Terms % 2 == 0)
double polynomial(double x, const std::array<double, Terms>& coefficients) {
  double even = coefficients[Terms - 2];
  double odd = coefficients[Terms - 1];
#pragma GCC unroll 8
  for (size_t i = Terms - 2; i > 0; i -= 2) {
    even = even * (x * x) + coefficients[i - 2];
    odd = odd * (x * x) + coefficients[i - 1];
  }
  return even + odd * x;
}

// Adding this rounds a small double to a whole number, and leaves that number in the low bits.
inline constexpr double kRounder = 0x1.8p52;

// e^x as scale * (1 + excess), which keeps e^x - 1 accurate near 0.
struct Exponential {
  double scale;
  double excess;

  explicit Exponential(double x) {
    constexpr double kLimit = 128;  // Past float32's range at both ends. NaN passes through.
    x = x < -kLimit ? -kLimit : x;
    x = x > kLimit ? kLimit : x;
    const double rounded = x * std::numbers::log2e + kRounder;
    const double rest = x - (rounded - kRounder) * std::numbers::ln2;
    constexpr auto kSeries = inverse_factorials<10>(1, 1);
    scale = std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) << kMantissaBits) +
                                  std::bit_cast<uint64_t>(1.0));
    excess = rest * polynomial(rest, kSeries);
  }

  double value() const { return scale + scale * excess; }
  double minus_one() const { return (scale - 1) + scale * excess; }
};

// `x` is positive, finite and normal.
inline double logarithm(double x) {
  // Split x into 2^exponent * m, with m between sqrt(1/2) and sqrt(2).
  constexpr auto kOne = std::bit_cast<uint64_t>(1.0);
  constexpr auto kLowest = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<uint64_t>(x);
  const uint64_t biased = (bits + (kOne - kLowest)) >> kMantissaBits;
  const auto m = std::bit_cast<double>(bits - (biased << kMantissaBits) + kOne);
  const double exponent =
      std::bit_cast<double>(std::bit_cast<uint64_t>(kRounder) + biased) - (kRounder + 1023);
  // log m = 2 atanh s
  const double s = (m - 1) / (m + 1);
  constexpr std::array kSeries = {2.0,     2.0 / 3,  2.0 / 5,  2.0 / 7,
                                  2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15};
  return exponent * std::numbers::ln2 + s * polynomial(s * s, kSeries);
}

// Past this, a multiple of the leading parts of pi is no longer exact.
inline constexpr float kLargestAngle = 0x1p20F;

// sin(x + shift * pi), for a shift of 0 or 1/2.
inline double sine(double x, double shift) {
  // Pi in three parts, the first two of 30 bits or fewer.
  constexpr double kPiHigh = 0x1.921fb54p+1;
  constexpr double kPiMiddle = 0x1.10b46118p-29;
  constexpr double kPiLow = 0x1.313198a2e037p-60;
  const double rounded = (x * std::numbers::inv_pi + shift) + kRounder;
  const double half_turns = (rounded - kRounder) - shift;
  const double rest = x - half_turns * kPiHigh - half_turns * kPiMiddle - half_turns * kPiLow;
  constexpr auto kSeries = inverse_factorials<10>(1, 2);
  const double unsigned_sine = rest * polynomial(-rest * rest, kSeries);
  const uint64_t sign = std::bit_cast<uint64_t>(rounded) << 63;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(unsigned_sine) ^ sign);
}

}  // namespace float_math

// Stands in for a functor on float32. Where it has `covers`, other arguments go to libm in double.
template <typename F>
struct FloatMath {};

template <>
struct FloatMath<Exp> {
  float operator()(float x) const { return static_cast<float>(float_math::Exponential(x).value()); }
};

template <>
struct FloatMath<Sigmoid> {
  // Each step rounds to float32, as PyTorch's do.
  float operator()(float x) const { return 1 / (1 + FloatMath<Exp>{}(-x)); }
};

template <>
struct FloatMath<Tanh> {
  float operator()(float x) const {
    const double grown = float_math::Exponential(2.0 * std::fabs(x)).minus_one();
    return std::copysign(static_cast<float>(grown / (grown + 2)), x);
  }
};

template <>
struct FloatMath<Log> {
  float operator()(float x) const {
    using Limits = std::numeric_limits<float>;
    const auto ordinary = static_cast<float>(float_math::logarithm(x));
    const float not_positive = x == 0 ? -Limits::infinity() : Limits::quiet_NaN();
    const float positive = x == Limits::infinity() ? x : ordinary;
    return x > 0 ? positive : not_positive;
  }
};

template <>
struct FloatMath<Sin> {
  static bool covers(float x) { return std::fabs(x) <= float_math::kLargestAngle; }
  float operator()(float x) const { return static_cast<float>(float_math::sine(x, 0)); }
};

template <>
struct FloatMath<Cos> {
  static bool covers(float x) { return FloatMath<Sin>::covers(x); }
  float operator()(float x) const { return static_cast<float>(float_math::sine(x, 0.5)); }
};

template <>
struct FloatMath<Power> {
  static bool covers(float base, float exponent) {
    return std::fabs(base) <= std::numeric_limits<float>::max() && std::fabs(exponent) < 0x1p31F;
  }

  float operator()(float base, float exponent) const {
    // Any finite stand-in for log 0 keeps 0^0 at 1; this one sends all other powers to 0 or inf.
    constexpr double kLogOfZero = -1e100;
    const double ordinary = float_math::logarithm(std::fabs(base));
    const double log = static_cast<double>(base) == 0 ? kLogOfZero : ordinary;
    // A power such as 65^4 lies exactly between two floats. Rounding away the bits that hold the
    // series' error first lets that tie go to even.
    const double power = float_math::Exponential(exponent * log).value();
    const double spread = power * (0x1p14 + 1);
    const auto magnitude = static_cast<float>(spread - (spread - power));
    const auto whole = static_cast<int32_t>(exponent);
    const float of_whole = (whole & 1) != 0 ? std::copysign(magnitude, base) : magnitude;
    const float of_fraction = base < 0 ? std::numeric_limits<float>::quiet_NaN() : magnitude;
    return static_cast<float>(whole) == exponent ? of_whole : of_fraction;
  }
};

}  // namespace tsh::kernels::cpu

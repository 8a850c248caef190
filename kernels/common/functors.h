#pragma once

// The arithmetic of every pointwise operation, written once for all devices. Each back end owns its
// loops and instantiates them from `Functors`.
//
// A functor takes kArity values of one arithmetic type T (see arithmetic_dtype) and returns a T, or
// a bool if it is a predicate. It is total: the runtime refuses integer division by zero
// beforehand, yet no argument is undefined behaviour here, and integers wrap.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernels/common/dtype.h"
#include "kernels/common/host_device.h"

namespace tsh::kernels {

// What PyTorch does for a pointwise operation, beyond its arithmetic. The runtime acts on these.
using Traits = unsigned;
namespace trait {
inline constexpr Traits kPredicate = 1;
inline constexpr Traits kIdempotent = 2;    // Doing it twice is doing it once.
inline constexpr Traits kSameDtypeOut = 4;  // out= must have the result's dtype.
inline constexpr Traits kNeedsTensor = 8;   // It does not take two numbers.
inline constexpr Traits kDivides = 16;      // An integer second operand must not be zero.
// With 16-bit floats, a second operand that is one number is not first rounded to 16 bits.
inline constexpr Traits kKeepsScale = 32;
inline constexpr Traits kSparseInPyTorch = 64;
inline constexpr Traits kSelects = 128;  // Some elements of its operands have no say in the result.
inline constexpr Traits kRounding = kIdempotent | kSameDtypeOut | kSparseInPyTorch;
}  // namespace trait

template <int Arity, const DtypeSet& Accepted, Traits Own = 0>
struct Functor {
  static constexpr int kArity = Arity;
  static constexpr DtypeSet kAccepted = Accepted;
  static constexpr Traits kTraits = Own;
  static constexpr bool kPredicate = (Own & trait::kPredicate) != 0;
};

template <int Arity, Traits Own = 0>
using Predicate = Functor<Arity, kAllDtypes, trait::kPredicate | Own>;

// Integers become unsigned and at least as wide as int, so that + - * wrap. Floats are unchanged.
template <typename T>
TSH_HOST_DEVICE auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

template <typename T>
TSH_HOST_DEVICE bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <typename T>
TSH_HOST_DEVICE bool is_nan(T value) {
  if constexpr (std::floating_point<T>) return std::isnan(value);
  return false;
}

// clang-format off
struct Negate : Functor<1, kNumbers, trait::kSameDtypeOut> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return T(-wrapping(a)); }
};
struct Abs : Functor<1, kNumbers,
    trait::kIdempotent | trait::kSameDtypeOut | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::fabs(a);
    return is_negative(a) ? Negate{}(a) : a;
  }
};
struct Sign : Functor<1, kAllDtypes,
    trait::kIdempotent | trait::kSameDtypeOut | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    return a > 0 ? T(1) : T(is_negative(a) ? -1 : 0);
  }
};
struct Relu : Functor<1, kNumbers,
    trait::kIdempotent | trait::kSameDtypeOut | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return is_negative(a) ? 0 : a; }
};
struct Sqrt : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::sqrt(a); }
};
struct Rsqrt : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return 1 / std::sqrt(a); }
};
struct Reciprocal : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return 1 / a; }
};
struct Exp : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::exp(a); }
};
struct Log : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::log(a); }
};
struct Expm1 : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::expm1(a); }
};
struct Log1p : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::log1p(a); }
};
struct Erf : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::erf(a); }
};
// Winitzki's approximation has two or three correct digits, and each step of Halley's method triples
// them. Near 1 the steps solve erfc(x) = 1 - y instead, as erf(x) - y would cancel.
struct Erfinv : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    constexpr double kHalfRootPi = 0.886226925452758;
    constexpr double kShape = 0.147;
    const double y = std::fabs(static_cast<double>(a));
    if (y == 1) return a * T(INFINITY);
    if (!(y < 1)) return T(NAN);
    const double logarithm = std::log((1 - y) * (1 + y));
    const double middle = 1 / (2 * kHalfRootPi * kHalfRootPi * kShape) + logarithm / 2;
    double x = std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
    for (int step = 0; step < 3; ++step) {
      const double excess = y < 0.5 ? std::erf(x) - y : (1 - y) - std::erfc(x);
      const double newton = excess * kHalfRootPi * std::exp(x * x);
      x -= newton / (1 + x * newton);
    }
    return std::copysign(T(x), a);
  }
};
struct Sin : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::sin(a); }
};
struct Cos : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::cos(a); }
};
struct Tan : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::tan(a); }
};
struct Tanh : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::tanh(a); }
};
struct Sigmoid : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return 1 / (1 + Exp{}(-a)); }
};
struct Acos : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::acos(a); }
};
struct Asin : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::asin(a); }
};
struct Sinh : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::sinh(a); }
};
struct Cosh : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::cosh(a); }
};
struct Asinh : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::asinh(a); }
};
struct Acosh : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::acosh(a); }
};
struct Atanh : Functor<1, kFloats, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::atanh(a); }
};
struct Erfc : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::erfc(a); }
};
struct Log2 : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::log2(a); }
};
struct Log10 : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::log10(a); }
};
struct Lgamma : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return std::lgamma(a); }
};
struct Atan2 : Functor<2, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return std::atan2(a, b); }
};
struct Hypot : Functor<2, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return std::hypot(a, b); }
};
struct Floor : Functor<1, kNumbers, trait::kRounding> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::floor(a);
    return a;
  }
};
struct Ceil : Functor<1, kNumbers, trait::kRounding> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::ceil(a);
    return a;
  }
};
struct Trunc : Functor<1, kNumbers, trait::kRounding> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::trunc(a);
    return a;
  }
};
struct Round : Functor<1, kNumbers, trait::kRounding> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::nearbyint(a);
    return a;
  }
};
// Rounds to a multiple of down / up, of which one is a power of ten and the other 1.
struct RoundScaled : Functor<3, kFloats, trait::kSameDtypeOut | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T up, T down) const {
    return Round{}(a * up / down) * down / up;
  }
};

struct Add : Functor<2, kAllDtypes> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    return T(wrapping(a) + wrapping(b));
  }
};
struct Subtract : Functor<2, kNumbers> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    return T(wrapping(a) - wrapping(b));
  }
};
struct Multiply : Functor<2, kAllDtypes, trait::kKeepsScale> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    return T(wrapping(a) * wrapping(b));
  }
};
struct AddScaled : Functor<3, kAllDtypes> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b, T alpha) const {
    if constexpr (std::floating_point<T>) return std::fma(b, alpha, a);
    return Add{}(a, Multiply{}(b, alpha));
  }
};
struct Divide : Functor<2, kFloats, trait::kKeepsScale> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return a / b; }
};
struct TruncDivide : Functor<2, kNumbers,
    trait::kDivides | trait::kKeepsScale | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      if (b == 0) return 0;
      if (std::is_signed_v<T> && b == T(-1)) return Negate{}(a);  // The lowest value would trap.
    }
    return Trunc{}(T(a / b));
  }
};
// The remainder of truncating division, which has the sign of `a`.
struct Fmod : Functor<2, kNumbers, trait::kDivides> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::floating_point<T>) return std::fmod(a, b);
    return Subtract{}(a, Multiply{}(TruncDivide{}(a, b), b));
  }
};
// Whether flooring and truncating division differ, given the remainder of the latter.
template <typename T> TSH_HOST_DEVICE bool truncation_rounded_up(T rest, T divisor) {
  return rest != 0 && is_negative(rest) != is_negative(divisor);
}
struct Remainder : Functor<2, kNumbers, trait::kNeedsTensor | trait::kDivides> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    const T rest = Fmod{}(a, b);
    return truncation_rounded_up(rest, b) ? Add{}(rest, b) : rest;
  }
};
struct FloorDivide : Functor<2, kNumbers,
    trait::kDivides | trait::kKeepsScale | trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    const T rest = Fmod{}(a, b);
    const T correction = truncation_rounded_up(rest, b) ? 1 : 0;
    if constexpr (std::floating_point<T>) {
      if (b == 0) return a / b;
      // floor(a / b) is off by one when the quotient rounds up to a whole number.
      const T nearly_whole = (a - rest) / b - correction;
      if (nearly_whole == 0) return std::copysign(T(0), a / b);
      const T below = std::floor(nearly_whole);
      return nearly_whole - below > T(0.5) ? below + 1 : below;
    }
    return Subtract{}(TruncDivide{}(a, b), correction);
  }
};
// Euclid's algorithm. The lowest integer has no magnitude, so it may give a negative result.
struct Gcd : Functor<2, kIntegers> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    T divisor = Abs{}(a);
    T dividend = Abs{}(b);
    while (divisor != 0) {
      const T rest = Fmod{}(dividend, divisor);
      dividend = divisor;
      divisor = rest;
    }
    return dividend;
  }
};
struct Power : Functor<2, kNumbers, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE T operator()(T base, T exponent) const {
    if constexpr (std::floating_point<T>) {
      return std::pow(base, exponent);
    } else {
      // A negative power truncates to 0 but for 1 and -1, where the lowest bit alone decides.
      if (is_negative(exponent) && Abs{}(base) != 1) return 0;
      T result = 1;
      for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = Multiply{}(result, base);
        base = Multiply{}(base, base);
      }
      return result;
    }
  }
};
struct Cube : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return a * a * a; }
};
struct InverseSquare : Functor<1, kFloats> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return 1 / (a * a); }
};

// NaN wins from either side: if `a` is NaN, the comparison is false and `a` is chosen.
struct Maximum : Functor<2, kAllDtypes, trait::kIdempotent> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    return is_nan(b) || a < b ? b : a;
  }
};
struct Minimum : Functor<2, kAllDtypes, trait::kIdempotent> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const {
    return is_nan(b) || b < a ? b : a;
  }
};
struct Clamp : Functor<3, kNumbers, trait::kIdempotent> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T low, T high) const {
    return Minimum{}(Maximum{}(a, low), high);
  }
};
struct Where : Functor<3, kAllDtypes, trait::kSameDtypeOut | trait::kSelects> {
  template <typename T> TSH_HOST_DEVICE T operator()(T condition, T a, T b) const {
    return condition != 0 ? a : b;
  }
};

struct BitwiseAnd : Functor<2, kIntegersAndBool, trait::kIdempotent | trait::kNeedsTensor> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return T(a & b); }
};
struct BitwiseOr : Functor<2, kIntegersAndBool, trait::kIdempotent | trait::kNeedsTensor> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return T(a | b); }
};
struct BitwiseXor : Functor<2, kIntegersAndBool, trait::kNeedsTensor> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T b) const { return T(a ^ b); }
};
struct BitwiseNot : Functor<1, kIntegers, trait::kSameDtypeOut> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a) const { return T(~a); }
};
// A negative count, or one past the width, shifts every bit out.
struct ShiftLeft : Functor<2, kIntegers, trait::kNeedsTensor> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T count) const {
    return wrapping(count) < 8 * sizeof(T) ? T(wrapping(a) << count) : T(0);
  }
};
struct ShiftRight : Functor<2, kIntegers, trait::kNeedsTensor> {
  template <typename T> TSH_HOST_DEVICE T operator()(T a, T count) const {
    return wrapping(count) < 8 * sizeof(T) ? T(a >> count) : T(is_negative(a) ? -1 : 0);
  }
};

struct Equal : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a == b; }
};
struct NotEqual : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a != b; }
};
struct Less : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a < b; }
};
struct LessEqual : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a <= b; }
};
struct Greater : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a > b; }
};
struct GreaterEqual : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a >= b; }
};
struct LogicalAnd : Predicate<2, trait::kIdempotent> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a != 0 && b != 0; }
};
struct LogicalOr : Predicate<2, trait::kIdempotent> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const { return a != 0 || b != 0; }
};
struct LogicalXor : Predicate<2> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a, T b) const {
    return (a != 0) != (b != 0);
  }
};
struct LogicalNot : Predicate<1> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a) const { return a == 0; }
};
struct IsNan : Predicate<1, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a) const { return is_nan(a); }
};
struct IsInf : Predicate<1, trait::kSparseInPyTorch> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::isinf(a);
    return false;
  }
};
struct IsFinite : Predicate<1> {
  template <typename T> TSH_HOST_DEVICE bool operator()(T a) const {
    if constexpr (std::floating_point<T>) return std::isfinite(a);
    return true;
  }
};
// clang-format on

template <typename... Members>
struct TypeList {
  static constexpr int kSize = sizeof...(Members);

  template <typename T>
  static constexpr bool kContains = (std::is_same_v<T, Members> || ...);

  template <typename T>
    requires kContains<T>
  static constexpr int kIndexOf = [] {
    int index = 0;
    (void)((std::is_same_v<T, Members> || (++index, false)) || ...);
    return index;
  }();
};

// On floats these call the device's maths library, so their last bits differ between devices.
using Transcendentals =
    TypeList<Exp, Log, Sin, Cos, Tan, Tanh, Sigmoid, Power, Expm1, Log1p, Erf, Erfinv, Acos, Asin,
             Sinh, Cosh, Asinh, Acosh, Atanh, Erfc, Log2, Log10, Lgamma, Atan2, Hypot>;

using Functors =
    TypeList<Negate, Abs, Sign, Relu, Sqrt, Rsqrt, Reciprocal, Exp, Log, Sin, Cos, Tan, Tanh,
             Sigmoid, Floor, Ceil, Trunc, Round, RoundScaled, Add, Subtract, Multiply, AddScaled,
             Divide, TruncDivide, Fmod, Remainder, FloorDivide, Power, Cube, InverseSquare, Maximum,
             Minimum, Clamp, Where, BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, ShiftLeft,
             ShiftRight, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd,
             LogicalOr, LogicalXor, LogicalNot, IsNan, IsInf, IsFinite, Expm1, Log1p, Erf, Erfinv,
             Acos, Asin, Sinh, Cosh, Asinh, Acosh, Atanh, Erfc, Log2, Log10, Lgamma, Atan2, Hypot,
             Gcd>;

}  // namespace tsh::kernels

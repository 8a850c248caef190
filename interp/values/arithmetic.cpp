#include <algorithm>
#include <cmath>
#include <limits>

#include "interp/values/complex.h"
#include "interp/values/errors.h"
#include "interp/values/number.h"
#include "kernels/common/functors.h"

namespace tsh::interp {
namespace {

constexpr double kTwoToThe63 = 0x1p63;

[[noreturn]] void overflow(BinaryOp op, int64_t a, int64_t b) {
  refuse_wide_int(fmt::format("{} {} {}", a, spelling(op), b));
}

void check_divisor(bool is_zero) {
  if (is_zero) throw ZeroDivisionError("division by zero");
}

Value float_power(double base, double exponent) {
  const bool finite = std::isfinite(base) && std::isfinite(exponent);
  if (finite && base == 0 && exponent < 0) {
    throw ZeroDivisionError("zero cannot be raised to the negative power {}", exponent);
  }
  if (finite && base < 0 && exponent != std::floor(exponent)) return complex_power(base, exponent);
  const double result = std::pow(base, exponent);
  if (finite && std::isinf(result)) {
    throw OverflowError("{} ** {} is too large for a float", base, exponent);
  }
  return Value::real(result);
}

// As in CPython's float_rem, even a zero result has the sign of the divisor.
double float_modulo(double a, double b) {
  const double rest = kernels::Remainder()(a, b);
  return rest == 0 ? std::copysign(0.0, b) : rest;
}

Value float_arithmetic(BinaryOp op, double a, double b) {
  switch (op) {
    case BinaryOp::kAdd:
      return Value::real(a + b);
    case BinaryOp::kSubtract:
      return Value::real(a - b);
    case BinaryOp::kMultiply:
      return Value::real(a * b);
    case BinaryOp::kDivide:
      check_divisor(b == 0);
      return Value::real(a / b);
    case BinaryOp::kFloorDivide:
      check_divisor(b == 0);
      return Value::real(kernels::FloorDivide()(a, b));
    case BinaryOp::kModulo:
      check_divisor(b == 0);
      return Value::real(float_modulo(a, b));
    case BinaryOp::kPower:
      return float_power(a, b);
    default:
      return {};
  }
}

int64_t int_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  int64_t square = base;
  for (int64_t bits = exponent; bits != 0; bits >>= 1) {
    if (((bits & 1) != 0 && __builtin_mul_overflow(result, square, &result)) ||
        (bits > 1 && __builtin_mul_overflow(square, square, &square))) {
      overflow(BinaryOp::kPower, base, exponent);
    }
  }
  return result;
}

// Rounds once, even if the operands have more bits than a float (CPython's long_true_divide).
double int_divide(int64_t a, int64_t b) {
  constexpr uint64_t kExact = uint64_t{1} << 53;
  if (a == 0 || (magnitude(a) <= kExact && magnitude(b) <= kExact)) {
    return static_cast<double>(a) / static_cast<double>(b);
  }
  const int shift = 64 + __builtin_clzll(magnitude(a));
  const __uint128_t scaled = __uint128_t{magnitude(a)} << shift;
  // The quotient has at least 64 bits, so its lowest can be a sticky bit for the remainder.
  const __uint128_t quotient = scaled / magnitude(b) | (scaled % magnitude(b) != 0 ? 1 : 0);
  const double abs_value = std::ldexp(static_cast<double>(quotient), -shift);
  return (a < 0) != (b < 0) ? -abs_value : abs_value;
}

int64_t shift(BinaryOp op, int64_t a, int64_t count) {
  if (count < 0) throw ValueError("cannot shift by the negative count {}", count);
  if (op == BinaryOp::kShiftRight || a == 0) return a >> std::min<int64_t>(count, 63);
  if (count > 63 || (a << count) >> count != a) overflow(op, a, count);
  return a << count;
}

Value int_arithmetic(BinaryOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
    case BinaryOp::kAdd:
      if (__builtin_add_overflow(a, b, &result)) overflow(op, a, b);
      return Value::integer(result);
    case BinaryOp::kSubtract:
      if (__builtin_sub_overflow(a, b, &result)) overflow(op, a, b);
      return Value::integer(result);
    case BinaryOp::kMultiply:
      if (__builtin_mul_overflow(a, b, &result)) overflow(op, a, b);
      return Value::integer(result);
    case BinaryOp::kDivide:
      check_divisor(b == 0);
      return Value::real(int_divide(a, b));
    case BinaryOp::kFloorDivide:
      check_divisor(b == 0);
      if (b == -1 && a == std::numeric_limits<int64_t>::min()) overflow(op, a, b);
      return Value::integer(kernels::FloorDivide()(a, b));
    case BinaryOp::kModulo:
      check_divisor(b == 0);
      return Value::integer(kernels::Remainder()(a, b));
    case BinaryOp::kPower:
      if (b >= 0) return Value::integer(int_power(a, b));
      return float_power(static_cast<double>(a), static_cast<double>(b));
    case BinaryOp::kShiftLeft:
    case BinaryOp::kShiftRight:
      return Value::integer(shift(op, a, b));
    case BinaryOp::kAnd:
      return Value::integer(a & b);
    case BinaryOp::kOr:
      return Value::integer(a | b);
    case BinaryOp::kXor:
      return Value::integer(a ^ b);
    case BinaryOp::kMatmul:
      break;
  }
  return {};
}

std::partial_ordering order_int_and_float(int64_t a, double b) {
  // Converting `a` to a float preserves order, so only a tie is in doubt, and then `b` is whole.
  const std::partial_ordering rough = static_cast<double>(a) <=> b;
  if (std::is_neq(rough)) return rough;
  return b == kTwoToThe63 ? std::partial_ordering::less : a <=> static_cast<int64_t>(b);
}

}  // namespace

Value arithmetic(BinaryOp op, const Value& left, const Value& right) {
  if (left.is(Kind::kFloat) || right.is(Kind::kFloat)) {
    return float_arithmetic(op, as_double(left), as_double(right));
  }
  Value result = int_arithmetic(op, left.as_int(), right.as_int());
  const bool bitwise = op == BinaryOp::kAnd || op == BinaryOp::kOr || op == BinaryOp::kXor;
  if (bitwise && left.is(Kind::kBool) && right.is(Kind::kBool)) {
    return Value::boolean(result.as_int() != 0);
  }
  return result;
}

std::partial_ordering order_numbers(const Value& left, const Value& right) {
  if (left.is_integral()) {
    if (right.is_integral()) return left.as_int() <=> right.as_int();
    return order_int_and_float(left.as_int(), right.as_float());
  }
  if (right.is_integral()) return 0 <=> order_int_and_float(right.as_int(), left.as_float());
  return left.as_float() <=> right.as_float();
}

void refuse_wide_int(std::string_view result) {
  throw MissingFeature<kOverflowError>(
      "{} does not fit in 64 bits, and tensorsh leaves out larger ints\nhelp: compute with floats "
      "if an approximate result will do",
      result);
}

int64_t truncate_to_int(const Value& number) {
  if (number.is_integral()) return number.as_int();
  const double value = number.as_float();
  if (std::isnan(value)) throw ValueError("cannot convert nan to an int");
  if (std::isinf(value)) throw OverflowError("cannot convert {} to an int", value);
  if (value < -kTwoToThe63 || value >= kTwoToThe63) refuse_wide_int(float_repr(value));
  return static_cast<int64_t>(value);
}

int64_t with_sign(bool negative, uint64_t abs_value) {
  if (abs_value > (uint64_t{1} << 63) - (negative ? 0 : 1))
    refuse_wide_int(fmt::format("{}{}", negative ? "-" : "", abs_value));
  return static_cast<int64_t>(negative ? 0 - abs_value : abs_value);
}

}  // namespace tsh::interp

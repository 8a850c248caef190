#pragma once

// Fast paths for the commonest operations on two numbers. They decline any case that could fail or
// has special rules. That goes through protocol.h, so each rule and message is written once.

#include <cstdint>

#include "interp/syntax/operators.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"

namespace tsh::interp {

[[gnu::always_inline]] inline bool try_integer_arithmetic(BinaryOp op, int64_t left, int64_t right,
                                                          int64_t& result) {
  if (op == BinaryOp::kAdd) return !__builtin_add_overflow(left, right, &result);
  if (op == BinaryOp::kMultiply) return !__builtin_mul_overflow(left, right, &result);
  if (op == BinaryOp::kSubtract) return !__builtin_sub_overflow(left, right, &result);
  if (left < 0 || right <= 0) return false;
  if (op != BinaryOp::kFloorDivide && op != BinaryOp::kModulo) return false;
  result = op == BinaryOp::kModulo ? left % right : left / right;
  return true;
}

inline bool try_float_arithmetic(BinaryOp op, double left, double right, double& result) {
  if (op == BinaryOp::kAdd) {
    result = left + right;
  } else if (op == BinaryOp::kMultiply) {
    result = left * right;
  } else if (op == BinaryOp::kSubtract) {
    result = left - right;
  } else if (op == BinaryOp::kDivide && right != 0) {
    result = left / right;
  } else {
    return false;
  }
  return true;
}

// Replaces `left` with the result, or returns false.
[[gnu::always_inline]] inline bool try_arithmetic(BinaryOp op, Value& left, const Value& right) {
  if (left.is(Kind::kInt) && right.is(Kind::kInt)) {
    int64_t result = 0;
    if (!try_integer_arithmetic(op, left.as_int(), right.as_int(), result)) return false;
    left = Value::integer(result);
    return true;
  }
  if (!left.is_number() || !right.is_number()) return false;
  if (left.is_integral() && right.is_integral()) return false;
  double result = 0;
  if (!try_float_arithmetic(op, as_double(left), as_double(right), result)) return false;
  left = Value::real(result);
  return true;
}

// Absent unless both are ints or both are floats.
inline Value try_comparison(CompareOp op, const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return {};
  if (left.is(Kind::kInt)) return Value::boolean(satisfies(op, left.as_int() <=> right.as_int()));
  if (left.is(Kind::kFloat))
    return Value::boolean(satisfies(op, left.as_float() <=> right.as_float()));
  return {};
}

}  // namespace tsh::interp

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsh::interp {

enum class UnaryOp : uint8_t { kMinus, kPlus, kInvert };

enum class BinaryOp : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kMatmul,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
};

// The comparisons that a type can define. `is` and `in` are not among them.
enum class CompareOp : uint8_t { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual };

std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);
std::string_view spelling(CompareOp op);

// The inverse of `spelling`, for each of the three enumerations.
template <typename Op>
std::optional<Op> operator_spelt(std::string_view text);

}  // namespace tsh::interp

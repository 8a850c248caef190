#pragma once

#include <array>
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

// Each table is in the order of its enumeration.
template <typename Op>
inline constexpr std::array<std::string_view, 0> kOperatorSpellings{};
template <>
inline constexpr auto kOperatorSpellings<UnaryOp> =
    std::to_array<std::string_view>({"-", "+", "~"});
template <>
inline constexpr auto kOperatorSpellings<BinaryOp> = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^"});
template <>
inline constexpr auto kOperatorSpellings<CompareOp> =
    std::to_array<std::string_view>({"==", "!=", "<", "<=", ">", ">="});

template <typename Op>
std::string_view spelling(Op op) {
  return kOperatorSpellings<Op>[static_cast<size_t>(op)];
}

// The inverse of `spelling`.
template <typename Op>
std::optional<Op> find_operator(std::string_view text) {
  for (size_t i = 0; i < kOperatorSpellings<Op>.size(); ++i) {
    if (kOperatorSpellings<Op>[i] == text) return static_cast<Op>(i);
  }
  return std::nullopt;
}

}  // namespace tsh::interp

#include "interp/syntax/operators.h"

#include <array>

namespace tsh::interp {

// Each table is in the order of its enumeration.

std::string_view spelling(UnaryOp op) {
  static constexpr std::array<std::string_view, 3> kSpellings = {"-", "+", "~"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(BinaryOp op) {
  static constexpr std::array<std::string_view, 13> kSpellings = {
      "+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(CompareOp op) {
  static constexpr std::array<std::string_view, 6> kSpellings = {"==", "!=", "<", "<=", ">", ">="};
  return kSpellings[static_cast<size_t>(op)];
}

}  // namespace tsh::interp

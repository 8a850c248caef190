#include "interp/syntax/operators.h"

#include <algorithm>
#include <array>

namespace tsh::interp {
namespace {

// Each table is in the order of its enumeration.
template <typename Op>
constexpr std::array<std::string_view, 0> kSpellings{};
template <>
constexpr auto kSpellings<UnaryOp> = std::to_array<std::string_view>({"-", "+", "~"});
template <>
constexpr auto kSpellings<BinaryOp> = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^"});
template <>
constexpr auto kSpellings<CompareOp> =
    std::to_array<std::string_view>({"==", "!=", "<", "<=", ">", ">="});

}  // namespace

std::string_view spelling(UnaryOp op) { return kSpellings<UnaryOp>[static_cast<size_t>(op)]; }
std::string_view spelling(BinaryOp op) { return kSpellings<BinaryOp>[static_cast<size_t>(op)]; }
std::string_view spelling(CompareOp op) { return kSpellings<CompareOp>[static_cast<size_t>(op)]; }

template <typename Op>
std::optional<Op> operator_spelt(std::string_view text) {
  const auto found = std::find(kSpellings<Op>.begin(), kSpellings<Op>.end(), text);
  if (found == kSpellings<Op>.end()) return std::nullopt;
  return static_cast<Op>(found - kSpellings<Op>.begin());
}

template std::optional<UnaryOp> operator_spelt(std::string_view text);
template std::optional<BinaryOp> operator_spelt(std::string_view text);
template std::optional<CompareOp> operator_spelt(std::string_view text);

}  // namespace tsh::interp

#include "interp/shell/indentation.h"

#include <ranges>
#include <vector>

#include "interp/syntax/lines.h"
#include "interp/values/left_out.h"

namespace tsh::interp {
namespace {

std::string margin_of(std::string_view line) {
  return std::string(line.substr(0, indent_of(line)));
}

// The first line of each statement of some code, and what is still open at its end.
struct Outline {
  explicit Outline(std::string_view code) {
    for (const std::string_view line : lines_of(code)) {
      if (!open.any() && is_blank_or_comment(line)) continue;
      if (!open.any()) starts.push_back(line);
      open.read(line);
    }
  }

  std::vector<std::string_view> starts;
  OpenDelimiters open;
};

}  // namespace

std::string indent_after(std::string_view code) {
  const auto [starts, open] = Outline(code);
  if (starts.empty() || open.in_string()) return "";
  if (open.any()) return margin_of(lines_of(code).back());
  std::string indent = margin_of(starts.back());
  if (open.ends_in_colon()) return indent.append(kBlockIndent);
  if (is_among(first_word(starts.back()), "break continue pass raise return") &&
      indent.ends_with(kBlockIndent))
    indent.resize(indent.size() - kBlockIndent.size());
  return indent;
}

std::optional<std::string> indent_of_clause(std::string_view code) {
  const auto [starts, open] = Outline(code);
  if (starts.empty() || starts.back() != lines_of(code).back() ||
      !continues_compound_statement(starts.back()))
    return std::nullopt;
  const std::string_view clause = first_word(starts.back());
  const std::string_view openers = clause == "elif"     ? "if elif"
                                   : clause == "except" ? "try except"
                                   : clause == "else"   ? "if elif for while except"
                                                        : "try except else";
  size_t deepest = indent_of(starts.back());
  for (const std::string_view line : starts | std::views::reverse | std::views::drop(1)) {
    if (indent_of(line) > deepest) continue;
    if (is_among(first_word(line), openers)) return margin_of(line);
    if (indent_of(line) == 0) break;
    deepest = indent_of(line) - 1;
  }
  return std::nullopt;
}

}  // namespace tsh::interp

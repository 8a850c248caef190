#include "interp/shell/diff.h"

#include <dtl/dtl.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "interp/explore/text.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxLinesShown = 60;
// Comparing takes time that is quadratic in the number of differences.
constexpr size_t kMaxLinesCompared = 2000;

std::vector<std::string> comparable_lines(std::string_view text, size_t count) {
  const std::vector<std::string_view> lines = split_lines(text);
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(count, lines.size()); ++i) {
    shown.push_back(escape_controls(lines[i]));
  }
  if (!lines.empty() && lines.size() <= count && !text.ends_with('\n')) {
    shown.back() += " (no line end)";
  }
  return shown;
}

std::string paint_line(std::string_view line, bool colour) {
  if (line.starts_with('-')) return paint(line, Style::kRed, colour);
  if (line.starts_with('+')) return paint(line, Style::kGreen, colour);
  return paint(line, Style::kCyan, colour && line.starts_with('@'));
}

}  // namespace

std::string render_diff(std::string_view expected, std::string_view actual, bool colour) {
  const auto first_difference = std::ranges::mismatch(expected, actual).in1;
  const size_t count = std::count(expected.begin(), first_difference, '\n') + kMaxLinesCompared;
  dtl::Diff<std::string> diff(comparable_lines(expected, count), comparable_lines(actual, count));
  diff.compose();
  diff.composeUnifiedHunks();
  std::ostringstream stream;
  diff.printUnifiedFormat(stream);

  const std::string hunks = stream.str();
  std::string text;
  size_t shown = 0;
  for (const std::string_view line : split_lines(hunks)) {
    if (shown++ == kMaxLinesShown) return text + fmt::format("{} and more\n", kEllipsisMark);
    text += paint_line(line, colour) + '\n';
  }
  return text;
}

}  // namespace tsh::interp

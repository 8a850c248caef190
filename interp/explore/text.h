#pragma once

// Laying out UTF-8 text in a terminal's columns.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tsh::interp {

inline constexpr std::string_view kEllipsisMark = "…";

// Spells out whatever a terminal would obey instead of show: control characters (line ends and tabs
// too), direction overrides, and bytes that are not UTF-8. Users' text passes here before layout.
std::string escape_controls(std::string_view text);

// For an element's text or an attribute's value. It escapes controls too.
std::string escape_xml(std::string_view text);

// The columns that one line takes. The codes that `paint` adds take none.
int display_width(std::string_view text);

// `text` if it fits, or else its start and an ellipsis. Cut first and paint afterwards.
std::string truncate_to_width(std::string_view text, int width);

// Breaks one line at spaces, and indents the pieces as it is indented. A word that is wider than
// `width` stays whole, so that it can be copied. Gives at least one piece.
std::vector<std::string> wrap(std::string_view line, int width);

// Without their ends. A final line end starts no further line.
std::vector<std::string_view> split_lines(std::string_view text);

// Without the spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);

// The values are the ANSI codes.
enum class Style : uint8_t {
  kBold = 1,
  kDim = 2,
  kRed = 31,
  kGreen,
  kYellow,
  kBlue,
  kMagenta,
  kCyan,
};

// Just `text` unless `colour` is set.
std::string paint(std::string_view text, Style style, bool colour);

}  // namespace tsh::interp

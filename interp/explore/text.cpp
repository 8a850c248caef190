#include "interp/explore/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace tsh::interp {
namespace {

constexpr int32_t kNotUtf8 = -1;

struct Character {
  int32_t code_point;
  std::string_view bytes;
};

// Removes the first character, or else one stray byte.
Character take_character(std::string_view& text) {
  int32_t code_point = kNotUtf8;
  const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                       std::ssize(text), &code_point);
  const std::string_view bytes = text.substr(0, length > 0 ? length : 1);
  text.remove_prefix(bytes.size());
  return {length > 0 ? code_point : kNotUtf8, bytes};
}

int width_of(const Character& character) {
  return character.code_point == kNotUtf8 ? 1 : utf8proc_charwidth(character.code_point);
}

// The line and paragraph separators, and the marks that reorder the text after them.
bool rearranges_text(int32_t code_point) {
  return (code_point >= 0x2028 && code_point <= 0x202e) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

}  // namespace

std::string escape_controls(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code_point, bytes] = take_character(text);
    if (code_point == '\n') {
      escaped += "\\n";
    } else if (code_point == '\r') {
      escaped += "\\r";
    } else if (code_point == '\t') {
      escaped += "\\t";
    } else if (code_point == kNotUtf8) {
      escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes.front()));
    } else if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC) {
      escaped += fmt::format("\\x{:02x}", code_point);
    } else if (rearranges_text(code_point)) {
      escaped += fmt::format("\\u{:04x}", code_point);
    } else {
      escaped += bytes;
    }
  }
  return escaped;
}

std::string escape_xml(std::string_view text) {
  // XML forbids the last two, which are noncharacters.
  static constexpr auto kEscapes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"&", "&amp;"},
                                                                    {"<", "&lt;"},
                                                                    {">", "&gt;"},
                                                                    {"\"", "&quot;"},
                                                                    {"\ufffe", "\\ufffe"},
                                                                    {"\uffff", "\\uffff"}});
  const std::string printable = escape_controls(text);
  std::string escaped;
  for (std::string_view rest = printable; !rest.empty();) {
    const auto escape = std::ranges::find_if(
        kEscapes, [&](const auto& candidate) { return rest.starts_with(candidate.first); });
    const bool plain = escape == kEscapes.end();
    escaped += plain ? rest.substr(0, 1) : escape->second;
    rest.remove_prefix(plain ? 1 : escape->first.size());
  }
  return escaped;
}

int display_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    if (text.starts_with("\x1b[")) {
      text.remove_prefix(std::min(text.find('m'), text.size() - 1) + 1);
    } else {
      width += width_of(take_character(text));
    }
  }
  return width;
}

std::string truncate_to_width(std::string_view text, int width) {
  std::string_view rest = text;
  size_t kept = 0;
  for (int used = 0; !rest.empty();) {
    used += width_of(take_character(rest));
    if (used > width) return std::string(text.substr(0, kept)).append(kEllipsisMark);
    if (used < width) kept = text.size() - rest.size();
  }
  return std::string(text);
}

std::vector<std::string> wrap(std::string_view line, int width) {
  const std::string_view indent = line.substr(0, line.find_first_not_of(' '));
  line.remove_prefix(indent.size());

  std::vector<std::string> pieces = {std::string(indent)};
  int used = display_width(indent);
  while (!line.empty()) {
    const size_t gap = std::min(line.find_first_not_of(' '), line.size());
    std::string_view word = line.substr(0, line.find(' ', gap));  // With the spaces before it.
    line.remove_prefix(word.size());
    if (gap == word.size()) break;
    if (gap > 0 && used + display_width(word) > width) {
      pieces.emplace_back(indent);
      used = display_width(indent);
      word.remove_prefix(gap);
    }
    pieces.back() += word;
    used += display_width(word);
  }
  return pieces;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string paint(std::string_view text, Style style, bool colour) {
  if (!colour || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

}  // namespace tsh::interp

#include "interp/syntax/characters.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <new>

#include "interp/syntax/parse_error.h"

namespace tsh::interp {
namespace {

struct Character {
  int32_t code_point;
  ptrdiff_t length;  // Negative where the text is not UTF-8.
};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

Character first_character(std::string_view text) {
  if (is_ascii(text.front())) return {text.front(), 1};
  Character character{};
  character.length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                      std::ssize(text), &character.code_point);
  return character;
}

bool belongs_in_name(int32_t code_point, bool is_first) {
  switch (utf8proc_category(code_point)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL:
      return true;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC:
      return !is_first || code_point == '_';
    default:
      return false;
  }
}

// What word processors and web pages put in the place of plain characters.
struct LookAlike {
  std::u32string_view characters;
  std::string_view name;
  std::string_view plain;
};

constexpr std::array<LookAlike, 6> kLookAlikes = {{
    {U"\u2018\u2019", "a curly quote", "a straight quote, '"},
    {U"\u201C\u201D\u201E", "a curly quote", "a straight quote, \""},
    {U"\u00A0\u202F", "a no-break space", "an ordinary space"},
    {U"\u2010\u2011\u2012\u2013\u2014\u2212", "a typographic dash", "a minus sign, -"},
    {U"\u2026", "an ellipsis character", "three dots, ..."},
    {U"\u00D7", "a multiplication sign", "an asterisk, *"},
}};

}  // namespace

void check_encoding(std::string_view text, uint32_t offset) {
  constexpr std::string_view kAdvice = "save the script as UTF-8";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw ParseError({offset, offset}, fmt::format("this text is UTF-16\nhelp: {}", kAdvice));
  }
  while (!text.empty()) {
    const auto [code_point, length] = first_character(text);
    if (length < 0) {
      throw ParseError({offset, offset + 1},
                       fmt::format("byte 0x{:02X} is not valid UTF-8\nhelp: {}",
                                   static_cast<unsigned char>(text.front()), kAdvice));
    }
    if (code_point == 0) {
      throw ParseError(
          {offset, offset + 1},
          fmt::format("this text has a null byte, so it is UTF-16 or not a script\nhelp: {}",
                      kAdvice));
    }
    text.remove_prefix(length);
    offset += length;
  }
}

size_t character_length(std::string_view text) { return first_character(text).length; }

size_t name_length(std::string_view text) {
  size_t end = 0;
  while (end < text.size()) {
    const auto [code_point, length] = first_character(text.substr(end));
    if (!belongs_in_name(code_point, end == 0)) break;
    end += length;
  }
  return end;
}

Symbol intern_name(std::string_view spelling) {
  if (std::all_of(spelling.begin(), spelling.end(), is_ascii)) return Symbol(spelling);
  const std::string terminated(spelling);
  const std::unique_ptr<uint8_t, void (*)(void*)> normal(
      utf8proc_NFKC(reinterpret_cast<const uint8_t*>(terminated.c_str())), std::free);
  if (!normal) throw std::bad_alloc();
  return Symbol(reinterpret_cast<const char*>(normal.get()));
}

bool try_append_code_point(std::string& text, uint32_t code_point) {
  const auto number = static_cast<int32_t>(code_point);
  if (!utf8proc_codepoint_valid(number)) return false;
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(number, bytes.data()));
  return true;
}

std::string describe_stray_character(std::string_view text) {
  const auto [code_point, length] = first_character(text);
  for (const auto& [characters, name, plain] : kLookAlikes) {
    if (characters.find(static_cast<char32_t>(code_point)) == std::u32string_view::npos) continue;
    return fmt::format("{} (U+{:04X}) cannot stand in code\nhelp: replace it with {}", name,
                       code_point, plain);
  }
  // utf8proc lists the separators and control characters, which have no glyph, from ZS on.
  const utf8proc_category_t category = utf8proc_category(code_point);
  if (category >= UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_CN) {
    return fmt::format("an invisible character (U+{:04X}) cannot stand in code\nhelp: delete it",
                       code_point);
  }
  return fmt::format("the character '{}' (U+{:04X}) can stand only in a string or a comment",
                     text.substr(0, length), code_point);
}

}  // namespace tsh::interp

#include "interp/values/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "runtime/base/missing_feature.h"
#include "runtime/base/utf8.h"

namespace tsh::interp {
namespace {

utf8proc_int32_t narrow(char32_t c) { return static_cast<utf8proc_int32_t>(c); }

bool in_categories(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(narrow(c));
  return category >= first && category <= last;
}

utf8proc_ssize_t decode_front(std::string_view bytes, utf8proc_int32_t& code_point) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                          static_cast<utf8proc_ssize_t>(bytes.size()), &code_point);
}

char32_t decode_one(std::string_view sequence) {
  utf8proc_int32_t code_point = 0;
  return decode_front(sequence, code_point) > 0 ? code_point : kReplacementCharacter;
}

std::u32string fold(char32_t c) {
  std::array<utf8proc_int32_t, 4> folded{};
  const utf8proc_ssize_t count =
      utf8proc_decompose_char(narrow(c), folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
  return {folded.begin(), folded.begin() + std::clamp<utf8proc_ssize_t>(count, 0, folded.size())};
}

// The letters that a lower-case ligature stands for, or else the code point itself.
std::u32string letters_of(char32_t c) {
  std::u32string folded = is_lower(c) ? fold(c) : U"";
  return folded.size() > 1 ? folded : std::u32string(1, c);
}

std::string escape(char32_t c) {
  const uint32_t code = c;
  if (c == '\n') return "\\n";
  if (c == '\r') return "\\r";
  if (c == '\t') return "\\t";
  if (c <= 0xFF) return fmt::format("\\x{:02x}", code);
  return c <= 0xFFFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

char32_t pop_byte(std::string_view& bytes) {
  const auto byte = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

std::string quote_with(std::string_view text, char32_t (*pop)(std::string_view&),
                       bool (*shows_as_itself)(char32_t)) {
  const bool prefer_double =
      text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos;
  const char mark = prefer_double ? '"' : '\'';
  std::string quoted(1, mark);
  while (!text.empty()) {
    const char32_t c = pop(text);
    if (c == static_cast<char32_t>(mark) || c == '\\') quoted += '\\';
    if (shows_as_itself(c)) {
      append_code_point(quoted, c);
    } else {
      quoted += escape(c);
    }
  }
  return quoted + mark;
}

}  // namespace

int64_t count_code_points(std::string_view text) {
  return std::ssize(text) - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string_view first_code_points(std::string_view text, int64_t count) {
  size_t end = 0;
  while (end < text.size() && (is_continuation(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

char32_t pop_front(std::string_view& text) {
  if ((text.front() & 0x80) == 0) return pop_byte(text);
  const std::string_view sequence = first_code_points(text, 1);
  text.remove_prefix(sequence.size());
  return decode_one(sequence);
}

char32_t pop_back(std::string_view& text) {
  size_t start = text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  const char32_t code_point = decode_one(text.substr(start));
  text = text.substr(0, start);
  return code_point;
}

void append_code_point(std::string& text, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(),
              bytes.begin() + utf8proc_encode_char(narrow(code_point), bytes.data()));
}

std::u32string code_points(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) decoded += pop_front(text);
  return decoded;
}

size_t valid_sequence_length(std::string_view bytes) {
  utf8proc_int32_t code_point = 0;
  return std::max<utf8proc_ssize_t>(decode_front(bytes, code_point), 0);
}

bool is_space(char32_t c) {
  if (c < 0x80) return c == ' ' || c == '\t' || c == 0x1F || is_line_break(c);
  return is_line_break(c) || in_categories(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_line_break(char32_t c) {
  return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 ||
         c == 0x2029;
}

bool is_letter(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
bool is_decimal(char32_t c) { return utf8proc_category(narrow(c)) == UTF8PROC_CATEGORY_ND; }
bool is_numeric(char32_t c) { return in_categories(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool is_lower(char32_t c) { return utf8proc_category(narrow(c)) == UTF8PROC_CATEGORY_LL; }
bool is_upper(char32_t c) { return utf8proc_category(narrow(c)) == UTF8PROC_CATEGORY_LU; }

bool is_digit(char32_t c) {
  const auto form = utf8proc_get_property(narrow(c))->decomp_type;
  return is_decimal(c) || (is_numeric(c) && (form == UTF8PROC_DECOMP_TYPE_SUPER ||
                                             form == UTF8PROC_DECOMP_TYPE_SUB));
}

bool is_printable(char32_t c) {
  if (c < 0x80) return c >= ' ' && c <= '~';
  return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

void append_lower(std::string& text, char32_t c) {
  append_code_point(text, utf8proc_tolower(narrow(c)));
}

void append_upper(std::string& text, char32_t c) {
  for (const char32_t letter : letters_of(c))
    append_code_point(text, utf8proc_toupper(narrow(letter)));
}

void append_title(std::string& text, char32_t c) {
  std::u32string letters = letters_of(c);
  letters[0] = utf8proc_totitle(narrow(letters[0]));
  for (const char32_t letter : letters) append_code_point(text, letter);
}

void append_folded(std::string& text, char32_t c) {
  for (const char32_t letter : fold(c)) append_code_point(text, letter);
}

std::string quote(std::string_view text) { return quote_with(text, pop_front, is_printable); }

std::string quote_bytes(std::string_view bytes) {
  return quote_with(bytes, pop_byte, [](char32_t c) { return c < 0x80 && is_printable(c); });
}

std::string escape_non_ascii(std::string_view text) {
  std::string escaped;
  for (const char32_t c : code_points(text)) {
    escaped += c < 0x80 ? std::string(1, static_cast<char>(c)) : escape(c);
  }
  return escaped;
}

std::string character(int64_t code_point) {
  if (code_point < 0 || code_point > 0x10FFFF)
    throw ValueError("{} is not a character: it must be from 0 to 0x10ffff", code_point);
  if (!utf8proc_codepoint_valid(narrow(code_point)))
    throw MissingFeature<kValueError>("tensorsh leaves out surrogates, such as {:#x}", code_point);
  std::string text;
  append_code_point(text, code_point);
  return text;
}

}  // namespace tsh::interp

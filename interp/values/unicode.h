#pragma once

// UTF-8 text, code point by code point. A malformed sequence reads as U+FFFD.

#include <cstdint>
#include <string>
#include <string_view>

namespace tsh::interp {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

int64_t count_code_points(std::string_view text);
// The first `count` code points, or all if there are fewer.
std::string_view first_code_points(std::string_view text, int64_t count);
// These take one code point off a text that is not empty.
char32_t pop_front(std::string_view& text);
char32_t pop_back(std::string_view& text);
void append_code_point(std::string& text, char32_t code_point);
std::u32string code_points(std::string_view text);
// The length of the well-formed sequence at the front, or 0.
size_t valid_sequence_length(std::string_view bytes);

bool is_space(char32_t c);
bool is_line_break(char32_t c);
bool is_letter(char32_t c);
bool is_decimal(char32_t c);
bool is_digit(char32_t c);
bool is_numeric(char32_t c);
bool is_lower(char32_t c);
bool is_upper(char32_t c);
bool is_printable(char32_t c);

// A change of case may lengthen the text, as "ß" becomes "SS".
void append_lower(std::string& text, char32_t c);
void append_upper(std::string& text, char32_t c);
void append_title(std::string& text, char32_t c);
void append_folded(std::string& text, char32_t c);

template <typename Predicate>
std::string_view trim(std::string_view text, bool front, bool back, Predicate unwanted) {
  for (auto rest = text; front && !rest.empty() && unwanted(pop_front(rest));) text = rest;
  for (auto rest = text; back && !rest.empty() && unwanted(pop_back(rest));) text = rest;
  return text;
}

// Python's repr of a str, which is also safe to show in a message, and of bytes, without the `b`.
std::string quote(std::string_view text);
std::string quote_bytes(std::string_view bytes);
std::string escape_non_ascii(std::string_view text);

// The text of Python's chr(), which here refuses a surrogate, as UTF-8 cannot hold one.
std::string character(int64_t code_point);

}  // namespace tsh::interp

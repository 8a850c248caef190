#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/source.h"

namespace tsh::interp {

enum class TokenKind : uint8_t {
  kFixed,  // A keyword, an operator or a delimiter, known by its text.
  kName,
  kInteger,
  kFloat,
  kString,
  kBytes,
  // Between these stand the f-string's pieces of text, as kString, and its fields, as the ordinary
  // tokens of `{expression=!r:spec}`. A spec is again pieces and fields.
  kFormatStart,
  kFormatEnd,
  kNewline,
  kIndent,
  kDedent,
  kEnd,
};

struct Token {
  TokenKind kind;
  SourceRange range;
  std::string_view text;  // As spelt, but of a string its value.
};

struct Tokens {
  std::vector<Token> list;          // Ends with kEnd. Its brackets and indents are balanced.
  std::deque<std::string> strings;  // What the texts of string tokens point into.
  std::vector<Skipped> skipped;     // IPython's commands. Each stands in the list as `pass`.
};

// `text` is normalised and starts at `offset`. Throws ParseError.
Tokens tokenize(std::string_view text, uint32_t offset);

// Whether `line`, without its indentation, is a command to IPython: `!pip …` or `%magic …`.
bool is_ipython_command(std::string_view line);

std::span<const std::string_view> reserved_words();

}  // namespace tsh::interp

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
  kKeywordOrOp,  // A keyword, an operator or a delimiter, known by its text.
  kName,
  kInteger,
  kFloat,
  kImaginary,
  kString,
  kBytes,
  // As FSTRING_START and FSTRING_END in CPython. Between them come the literal text, as kString,
  // and the fields, as the ordinary tokens of `{expression=!r:spec}`, whose spec has the same form.
  kFormatStart,
  kFormatEnd,
  kNewline,
  kIndent,
  kDedent,
  kEnd,
};

struct Token {
  bool is(std::string_view keyword_or_op) const {
    return kind == TokenKind::kKeywordOrOp && text == keyword_or_op;
  }

  TokenKind kind;
  SourceRange range;
  std::string_view text;  // The source text, or for a string its decoded value.
};

struct Tokens {
  std::vector<Token> list;          // Ends with kEnd. Its brackets and indents are balanced.
  std::deque<std::string> strings;  // What the texts of string tokens point into.
  std::vector<Skipped> skipped;     // IPython's commands. Each is `pass` in `list`.
};

// `text` is normalised and starts at `offset`. Throws ParseError.
Tokens tokenize(std::string_view text, uint32_t offset);

// Whether `line`, without its indentation, is a command to IPython: `!pip …` or `%magic …`.
bool is_ipython_command(std::string_view line);

std::span<const std::string_view> reserved_words();

}  // namespace tsh::interp

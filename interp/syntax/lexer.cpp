#include "interp/syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "interp/syntax/characters.h"
#include "interp/syntax/parse_error.h"

namespace tsh::interp {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

// Longest first, as the first match wins.
constexpr auto kPunctuation = std::to_array<std::string_view>(
    {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==",
     "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "@=", "&=", "|=", "^=",
     "(",   ")",   "[",   "]",   "{",   "}",  ",",  ":",  ".",  ";",  "=",  "+",
     "-",   "*",   "/",   "%",   "@",   "&",  "|",  "^",  "~",  "<",  ">"});

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kOctalDigits = "01234567";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

bool is_one_of(char character, std::string_view set) {
  return set.find(character) != std::string_view::npos;
}

bool is_keyword(std::string_view word) {
  return std::ranges::find(kKeywords, word) != kKeywords.end();
}

struct StringStyle {
  bool raw = false;
  bool bytes = false;
  bool formatted = false;
  std::string_view quote;  // One character or three.
  SourceRange opening;
};

// Nothing unless `prefix` is one that a string literal may have.
std::optional<StringStyle> style_of_prefix(std::string_view prefix) {
  const auto has = [&](std::string_view letters) {
    return prefix.find_first_of(letters) != std::string_view::npos;
  };
  const StringStyle style{.raw = has("rR"), .bytes = has("bB"), .formatted = has("fF")};
  const bool valid = prefix.empty() || (prefix.size() == 1 && has("rRbBfFuU")) ||
                     (prefix.size() == 2 && style.raw && (style.bytes || style.formatted));
  return valid ? std::optional(style) : std::nullopt;
}

class Lexer {
 public:
  Lexer(std::string_view text, uint32_t offset) : text_(text), offset_(offset) {}

  Tokens run() && {
    while (start_line()) read_logical_line();
    while (indents_.size() > 1) dedent();
    emit(TokenKind::kEnd, position_);
    return std::move(tokens_);
  }

 private:
  // Lines

  // Skips blank lines and reads the next one's indentation. False at the end of the text.
  bool start_line() {
    for (; position_ < text_.size(); ++position_) {
      skip_all("\f");
      const size_t begin = position_;
      skip_all(" \t");
      const std::string_view indent = since(begin);
      skip_blanks();
      if (at_line_end()) continue;
      change_indent(indent, begin);
      return true;
    }
    position_ = text_.size();
    return false;
  }

  // Indents are compared as text, so no tab width is ever guessed. The first line's indent is the
  // outermost level (the margin), so that a block can be pasted with its indentation.
  void change_indent(std::string_view indent, size_t begin) {
    if (indents_.empty()) indents_.push_back(indent);
    const std::string_view previous = indents_.back();
    if (indent == previous) return;
    if (indent.starts_with(previous)) {
      indents_.push_back(indent);
      emit(TokenKind::kIndent, begin);
      return;
    }
    if (!previous.starts_with(indent)) {
      fail(begin,
           "this line's indentation mixes tabs and spaces unlike the line before\nhelp: indent "
           "both with spaces, or both with tabs");
    }
    while (indents_.size() > 1 && indents_.back().size() > indent.size()) dedent();
    if (indents_.back() != indent) {
      fail(position_,
           "this line's indentation matches no block above it\n"
           "line it up with the block that it belongs to");
    }
  }

  void dedent() {
    indents_.pop_back();
    emit(TokenKind::kDedent, position_);
  }

  void read_logical_line() {
    if (is_ipython_command(rest())) skip_ipython_command();
    for (skip_between_tokens(); !at_line_end(); skip_between_tokens()) read_token();
    emit(TokenKind::kNewline, position_);
  }

  // The command becomes `pass`, as it may be the only statement of a block.
  void skip_ipython_command() {
    const size_t begin = position_;
    while (!at_line_end()) {
      if (!accept("\\\n")) ++position_;
    }
    tokens_.list.push_back({TokenKind::kKeywordOrOp, range_since(begin), "pass"});
    tokens_.skipped.push_back({range_since(begin), since(begin).starts_with("%%")
                                                       ? "skipped this IPython cell magic"
                                                       : "skipped this IPython command"});
  }

  void skip_blanks() {
    skip_all(" \t\f");
    if (peek() == '#') position_ = std::min(text_.find('\n', position_), text_.size());
  }

  void skip_between_tokens() {
    do {
      skip_blanks();
    } while (accept("\\\n") || (!brackets_.empty() && accept("\n")));
    if (position_ == text_.size() && !brackets_.empty()) {
      const Token& opener = brackets_.back();
      throw ParseError(opener.range, fmt::format("this '{}' is never closed", opener.text),
                       ParseError::Kind::kOpenDelimiter);
    }
  }

  // Tokens

  void read_token() {
    const size_t begin = position_;
    if (is_one_of(peek(peek() == '.' ? 1 : 0), kDecimalDigits)) return read_number();
    position_ += name_length(rest());
    const std::string_view word = since(begin);
    if (is_one_of(peek(), "'\"")) {
      if (const auto style = style_of_prefix(word)) return read_string(*style, begin);
    }
    if (word.empty()) return read_punctuation();
    emit(is_keyword(word) ? TokenKind::kKeywordOrOp : TokenKind::kName, begin);
  }

  void read_punctuation() {
    const size_t begin = position_;
    const char first = peek();
    for (const std::string_view candidate : kPunctuation) {
      if (candidate.front() != first || !accept(candidate)) continue;
      emit(TokenKind::kKeywordOrOp, begin);
      if (is_one_of(first, kOpeners)) brackets_.push_back(tokens_.list.back());
      if (is_one_of(first, kClosers)) close_bracket(first, begin);
      return;
    }
    position_ += character_length(rest());
    if (first == '\\') {
      throw ParseError(
          range_since(begin), "a backslash must end its line, and another line must follow",
          rest().empty() ? ParseError::Kind::kOpenDelimiter : ParseError::Kind::kInvalid);
    }
    fail(begin, describe_stray_character(since(begin)));
  }

  void close_bracket(char closer, size_t begin) {
    if (brackets_.empty()) fail(begin, fmt::format("this '{}' closes nothing", closer));
    const char opener = brackets_.back().text.front();
    const char needed = kClosers[kOpeners.find(opener)];
    if (closer != needed) {
      fail(begin, fmt::format("expected '{}' to close '{}', found '{}'", needed, opener, closer));
    }
    brackets_.pop_back();
  }

  // Numbers

  void read_number() {
    const size_t begin = position_;
    const TokenKind kind = read_radix_integer() ? TokenKind::kInteger : read_decimal();
    // A keyword may directly follow a number, as Python accepts `1if c else 2`.
    const std::string_view tail = rest().substr(0, name_length(rest()));
    if (!is_keyword(tail) && (!tail.empty() || is_one_of(peek(), kDecimalDigits))) {
      position_ += std::max<size_t>(tail.size(), 1);
      fail(begin, fmt::format("'{}' is neither a number nor a name", since(begin)));
    }
    emit(kind, begin);
  }

  bool read_radix_integer() {
    if (peek() != '0' || !is_one_of(peek(1), "xXoObB")) return false;
    const std::string_view digits = is_one_of(peek(1), "xX")   ? kHexDigits
                                    : is_one_of(peek(1), "oO") ? kOctalDigits
                                                               : "01";
    if (!is_one_of(peek(peek(2) == '_' ? 3 : 2), digits)) return false;
    position_ += 2;
    skip_digits(digits);
    return true;
  }

  TokenKind read_decimal() {
    const size_t begin = position_;
    skip_digits(kDecimalDigits);
    const size_t integer_end = position_;
    if (accept(".") && is_one_of(peek(), kDecimalDigits)) skip_digits(kDecimalDigits);
    const size_t exponent_start = is_one_of(peek(1), "+-") ? 2 : 1;
    if (is_one_of(peek(), "eE") && is_one_of(peek(exponent_start), kDecimalDigits)) {
      position_ += exponent_start;
      skip_digits(kDecimalDigits);
    }
    if (accept("j") || accept("J")) return TokenKind::kImaginary;
    if (position_ != integer_end) return TokenKind::kFloat;
    if (text_[begin] == '0' && since(begin).find_first_not_of("0_") != std::string_view::npos) {
      fail(begin, "an integer may not start with 0\nhelp: drop the zero, or write 0o for octal");
    }
    return TokenKind::kInteger;
  }

  // An underscore may stand before any digit.
  void skip_digits(std::string_view digits) {
    while (is_one_of(peek(peek() == '_' ? 1 : 0), digits)) ++position_;
  }

  // Strings

  void read_string(StringStyle style, size_t begin) {
    const size_t quote_begin = position_;
    position_ += peek(1) == peek() && peek(2) == peek() ? 3 : 1;
    style.quote = since(quote_begin);
    style.opening = range_since(begin);
    if (style.formatted) {
      emit(TokenKind::kFormatStart, begin);
      read_pieces_and_fields(style, /*in_spec=*/false);
      const size_t closing = position_;
      accept(style.quote);
      emit(TokenKind::kFormatEnd, closing);
    } else {
      std::string value;
      while (!accept(style.quote)) read_character(style, value);
      emit_string(style.bytes ? TokenKind::kBytes : TokenKind::kString, begin, std::move(value));
    }
  }

  // Stops before the closing quote, or before the brace that ends a spec.
  void read_pieces_and_fields(const StringStyle& style, bool in_spec) {
    while (true) {
      const size_t begin = position_;
      std::string piece;
      while (!rest().starts_with(style.quote)) {
        if (!is_one_of(peek(), "{}")) {
          read_character(style, piece);
        } else if (!in_spec && peek(1) == peek()) {
          piece += peek();
          position_ += 2;
        } else {
          break;
        }
      }
      if (!piece.empty()) emit_string(TokenKind::kString, begin, std::move(piece));
      if (peek() != '{') break;
      read_field(style);
    }
    if (!in_spec && accept("}")) {
      fail(position_ - 1, "this '}' closes no field of the f-string\nhelp: write '}}' for a brace");
    }
  }

  void read_field(const StringStyle& style) {
    read_punctuation();
    const SourceRange opening = brackets_.back().range;
    const NestingLevel level(open_fields_, opening);
    const size_t depth = brackets_.size();
    for (skip_between_tokens(); brackets_.size() > depth || peek() != '}'; skip_between_tokens()) {
      const size_t begin = position_;
      if (brackets_.size() == depth && accept(":")) {
        emit(TokenKind::kKeywordOrOp, begin);
        read_pieces_and_fields(style, /*in_spec=*/true);
        if (peek() != '}') fail_open_field(opening);
      } else if (peek(1) != '=' && accept("!")) {
        emit(TokenKind::kKeywordOrOp, begin);
      } else {
        read_token();
      }
    }
    read_punctuation();
  }

  [[noreturn]] static void fail_open_field(SourceRange opening) {
    throw ParseError(
        opening,
        "this '{' is never closed\nhelp: end the field with '}', or write '{{' for a brace");
  }

  [[noreturn]] void fail_open_string(const StringStyle& style) const {
    if (style.quote.size() == 3) {
      throw ParseError(style.opening, fmt::format("this {} is never closed", style.quote),
                       ParseError::Kind::kOpenDelimiter);
    }
    // In f"{x", the last quote was meant to close the f-string, not to open a string in it.
    if (open_fields_ > 0 && brackets_.back().text == "{") fail_open_field(brackets_.back().range);
    const std::string_view curly = style.quote == "'" ? "\u2019" : "\u201D";
    if (since(style.opening.begin - offset_).find(curly) != std::string_view::npos) {
      throw ParseError(style.opening,
                       fmt::format("a curly quote, {}, does not close this string\nhelp: replace "
                                   "it with a straight quote, {}",
                                   curly, style.quote));
    }
    throw ParseError(style.opening, fmt::format("this string is not closed on its line\nhelp: end "
                                                "it with {0}, or use {0}{0}{0} for several lines",
                                                style.quote));
  }

  void read_character(const StringStyle& style, std::string& value) {
    if (rest().empty() || (peek() == '\n' && style.quote.size() == 1)) fail_open_string(style);
    if (accept("\\")) return read_escape(style, value);
    if (style.bytes && character_length(rest()) > 1) {
      fail(position_, "a bytes literal can hold only ASCII\nhelp: write other bytes as \\xNN");
    }
    value += take();
  }

  // Reads one byte of a string, and skips the margin that a pasted block has after each line end.
  char take() {
    const char character = text_[position_++];
    if (character == '\n') accept(indents_.front());
    return character;
  }

  void read_escape(const StringStyle& style, std::string& value) {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    const size_t begin = position_ - 1;
    if (rest().empty()) {
      throw ParseError(style.opening, "this string is never closed",
                       ParseError::Kind::kOpenDelimiter);
    }
    if (style.raw) {
      value += '\\';
      if (is_one_of(peek(), "\\'\"\n")) value += take();
    } else if (peek() == '\n') {
      take();
    } else if (is_one_of(peek(), kLetters)) {
      value += kMeanings[kLetters.find(take())];
    } else if (is_one_of(peek(), kOctalDigits) || is_one_of(peek(), style.bytes ? "x" : "xuU")) {
      const uint32_t code = read_numeric_escape(begin);
      if (style.bytes) {
        value += static_cast<char>(code);
      } else if (!try_append_code_point(value, code)) {
        fail(begin, fmt::format("{} is not a Unicode character", since(begin)));
      }
    } else if (!style.bytes && accept("N")) {
      fail(begin,
           "tensorsh leaves out \\N{name} escapes\nhelp: write the character itself, or \\uXXXX");
    } else {
      value += '\\';
    }
  }

  uint32_t read_numeric_escape(size_t begin) {
    const bool is_octal = is_one_of(peek(), kOctalDigits);
    const size_t width = is_octal ? 3 : accept("x") ? 2 : take() == 'u' ? 4 : 8;
    const std::string_view digits = rest().substr(0, width);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_octal ? 8 : 16).ptr;
    const auto count = static_cast<size_t>(end - digits.begin());
    if (!is_octal && count < width) {
      fail(begin, fmt::format("{} must be followed by {} hexadecimal digits\nhelp: for a plain "
                              "backslash, double it or use a raw string, r\"...\"",
                              since(begin), width));
    }
    position_ += count;
    return code;
  }

  // The cursor. check_encoding refuses null bytes, so peek() can return one at the end of the text.

  char peek(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  bool at_line_end() const { return peek() == '\n' || peek() == '\0'; }
  std::string_view rest() const { return text_.substr(position_); }
  std::string_view since(size_t begin) const { return text_.substr(begin, position_ - begin); }
  SourceRange range_since(size_t begin) const {
    return {static_cast<uint32_t>(offset_ + begin), static_cast<uint32_t>(offset_ + position_)};
  }

  bool accept(std::string_view expected) {
    const bool found = rest().starts_with(expected);
    if (found) position_ += expected.size();
    return found;
  }
  void skip_all(std::string_view set) {
    while (is_one_of(peek(), set)) ++position_;
  }

  void emit(TokenKind kind, size_t begin) {
    tokens_.list.push_back({kind, range_since(begin), since(begin)});
  }
  void emit_string(TokenKind kind, size_t begin, std::string value) {
    tokens_.strings.push_back(std::move(value));
    tokens_.list.push_back({kind, range_since(begin), tokens_.strings.back()});
  }
  [[noreturn]] void fail(size_t begin, const std::string& message) const {
    throw ParseError(range_since(begin), message);
  }

  std::string_view text_;
  uint32_t offset_;
  size_t position_ = 0;
  Tokens tokens_;
  std::vector<std::string_view> indents_;  // Of the open blocks, each a prefix of the next.
  std::vector<Token> brackets_;            // The open ones, an f-string field's brace included.
  int open_fields_ = 0;
};

}  // namespace

Tokens tokenize(std::string_view text, uint32_t offset) {
  check_encoding(text, offset);
  return Lexer(text, offset).run();
}

bool is_ipython_command(std::string_view line) {
  const bool is_shell = line.starts_with('!');
  if (!is_shell && !line.starts_with('%')) return false;
  line.remove_prefix(1);
  if (line.starts_with(is_shell ? ' ' : '%')) line.remove_prefix(1);
  return !line.empty() && (std::isalpha(static_cast<unsigned char>(line.front())) != 0 ||
                           (is_shell && is_one_of(line.front(), "./{$~")));
}

std::span<const std::string_view> reserved_words() { return kKeywords; }

}  // namespace tsh::interp

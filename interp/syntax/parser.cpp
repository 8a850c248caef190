#include "interp/syntax/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/syntax/characters.h"
#include "interp/syntax/grammar.h"

namespace tsh::interp {
namespace {

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::kString:
    case TokenKind::kBytes:
    case TokenKind::kFormatStart:
      return "a string";
    case TokenKind::kNewline:
      return "the end of the line";
    case TokenKind::kIndent:
      return "an indented line";
    case TokenKind::kDedent:
    case TokenKind::kEnd:
      return "the end of the block";
    default:
      return fmt::format("'{}'", token.text);
  }
}

bool ends_with_blank_line(std::string_view text) {
  const size_t last = text.find_last_not_of(" \t");
  return last == std::string_view::npos || text[last] == '\n';
}

}  // namespace

Parser::Parser(std::string_view text, uint32_t offset)
    : text_(text),
      offset_(offset),
      tokens_(tokenize(text, offset)),
      program_(std::make_unique<ast::Program>()) {}

std::unique_ptr<ast::Program> Parser::parse_program() {
  while (!at(TokenKind::kEnd)) parse_line(program_->body);
  program_->skipped = tokens_.skipped;
  return std::move(program_);
}

const Token& Parser::peek(size_t ahead) const {
  return tokens_.list[std::min(next_ + ahead, tokens_.list.size() - 1)];
}

const Token& Parser::advance() {
  const Token& token = peek();
  if (token.kind < TokenKind::kNewline) last_end_ = token.range.end;
  ++next_;
  return token;
}

bool Parser::at_expression() const {
  if (!at(TokenKind::kKeywordOrOp)) return peek().kind < TokenKind::kFormatEnd;
  constexpr auto kStarters = std::to_array<std::string_view>(
      {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "None", "True", "False"});
  return std::find(kStarters.begin(), kStarters.end(), peek().text) != kStarters.end();
}

void Parser::expect(std::string_view text) {
  if (!accept(text)) fail_expected(fmt::format("'{}'", text));
}

void Parser::expect_closer(std::string_view closer) {
  if (!accept(closer)) fail_expected(fmt::format("',' or '{}'", closer));
}

Symbol Parser::expect_name() {
  if (!at(TokenKind::kName)) fail_expected("a name");
  return intern_name(advance().text);
}

void Parser::fail_expected(std::string_view what, std::string_view advice) const {
  // No rule accepts these tokens here, though Python's may.
  if (at("async") || at("await"))
    refuse_left_out(peek().range, "'async' and 'await'", "use a plain function and a plain call");
  if (at("yield")) refuse_inner_yield(peek().range);
  throw ParseError(peek().range, fmt::format("expected {}, found {}{}{}", what, describe(peek()),
                                             advice.empty() ? "" : "\n", advice));
}

// Reports a compound statement that lacks a part. At the end of the text the error is a
// kMissingBlock, so that the REPL asks for another line.
void Parser::fail_unfinished(const std::string& message) const {
  size_t ahead = 0;
  while (peek(ahead).kind == TokenKind::kDedent) ++ahead;
  if (peek(ahead).kind != TokenKind::kEnd) throw ParseError(peek(ahead).range, message);
  throw ParseError({last_end_, last_end_}, message, ParseError::Kind::kMissingBlock);
}

std::unique_ptr<ast::Program> parse(const Source& source) {
  return Parser(source.text, source.offset).parse_program();
}

bool needs_more_input(std::string_view text) {
  const std::string code = normalize_source(text);
  try {
    Parser parser(code, 0);
    parser.parse_program();
    return parser.ended_in_compound_statement() && !ends_with_blank_line(code);
  } catch (const ParseError& error) {
    return error.kind == ParseError::Kind::kOpenDelimiter ||
           (error.kind == ParseError::Kind::kMissingBlock && !ends_with_blank_line(code));
  }
}

}  // namespace tsh::interp

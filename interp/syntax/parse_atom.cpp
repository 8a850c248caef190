#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <utility>

#include "interp/syntax/grammar.h"

namespace tsh::interp {
namespace {

std::string without_underscores(std::string_view number) {
  std::string digits(number);
  std::erase(digits, '_');
  return digits;
}

int radix_of(std::string_view integer) {
  const int letter = integer.size() > 1 ? std::tolower(integer[1]) : 0;
  if (letter == 'x') return 16;
  if (letter == 'o') return 8;
  return letter == 'b' ? 2 : 10;
}

// Unlike from_chars, strtod takes 1e999 to infinity, as Python does.
double decimal_value(std::string_view text) {
  return std::strtod(without_underscores(text).c_str(), nullptr);
}

}  // namespace

ast::Expr* Parser::parse_atom() {
  const uint32_t begin = here();
  switch (peek().kind) {
    case TokenKind::kName:
      return parse_name();
    case TokenKind::kInteger:
      return finish(parse_integer(), begin);
    case TokenKind::kFloat:
      return finish(make_literal(decimal_value(advance().text)), begin);
    case TokenKind::kImaginary:
      return finish(make_literal(ast::Literal::Imaginary{decimal_value(advance().text)}), begin);
    case TokenKind::kString:
    case TokenKind::kBytes:
    case TokenKind::kFormatStart:
      return finish(parse_strings(), begin);
    default:
      break;
  }
  if (at("(")) return parse_parenthesized();
  if (at("[")) return finish(parse_square_brackets(), begin);
  if (at("{")) return finish(parse_braces(), begin);
  if (accept("None")) return finish(make_literal(ast::Literal::None()), begin);
  if (accept("...")) return finish(make_literal(ast::Literal::Ellipsis()), begin);
  if (at("True") || at("False")) return finish(make_literal(advance().text == "True"), begin);
  fail_expected("an expression");
}

ast::Literal* Parser::make_literal(ast::Literal::Constant value) {
  auto* literal = make<ast::Literal>();
  literal->value = std::move(value);
  return literal;
}

ast::Name* Parser::parse_name() {
  auto* name = make<ast::Name>();
  name->range = peek().range;
  name->symbol = mangled(expect_name());
  return name;
}

ast::Expr* Parser::parse_integer() {
  constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
  const std::string digits = without_underscores(advance().text);
  const int radix = radix_of(digits);
  uint64_t magnitude = std::numeric_limits<uint64_t>::max();  // from_chars keeps this on overflow.
  std::from_chars(&digits[radix == 10 ? 0 : 2], digits.data() + digits.size(), magnitude, radix);
  if (magnitude <= kLargest) return make_literal(static_cast<int64_t>(magnitude));
  auto* oversized = make<ast::OversizedInteger>();
  oversized->fits_if_negated = magnitude == kLargest + 1;
  return oversized;
}

// Adjacent literals are one string.
ast::Expr* Parser::parse_strings() {
  const bool is_bytes = at(TokenKind::kBytes);
  ast::FormattedString string;
  while (at(TokenKind::kString) || at(TokenKind::kBytes) || at(TokenKind::kFormatStart)) {
    if (at(TokenKind::kBytes) != is_bytes) {
      throw ParseError(peek().range, "bytes and str literals cannot be joined");
    }
    if (accept(TokenKind::kFormatStart)) {
      parse_pieces_and_fields(string);
      advance();
    } else {
      string.text_after += advance().text;
    }
  }
  if (is_bytes) return make_literal(ast::Literal::Bytes{std::move(string.text_after)});
  if (string.fields.empty()) return make_literal(std::move(string.text_after));
  auto* formatted = make<ast::FormattedString>();
  *formatted = std::move(string);
  return formatted;
}

void Parser::parse_pieces_and_fields(ast::FormattedString& string) {
  while (at(TokenKind::kString) || at("{")) {
    if (at("{")) {
      string.fields.push_back(parse_field(std::exchange(string.text_after, {})));
    } else {
      string.text_after += advance().text;
    }
  }
}

ast::FormattedString::Field Parser::parse_field(std::string text_before) {
  const NestingLevel level = nest();
  const uint32_t begin = advance().range.end;
  ast::FormattedString::Field field{std::move(text_before), parse_expression_list()};
  reject_starred(*field.value);
  if (accept("=")) {
    field.text_before += text_.substr(begin - offset_, here() - begin);
    if (!at(":")) field.conversion = 'r';
  }
  if (accept("!")) {
    const std::string_view letter = at(TokenKind::kName) ? peek().text : "";
    if (letter != "r" && letter != "s" && letter != "a") fail_expected("'r', 's' or 'a' after '!'");
    field.conversion = advance().text.front();
  }
  if (accept(":")) {
    const uint32_t spec_begin = last_end_;
    field.spec = make<ast::FormattedString>();
    parse_pieces_and_fields(*field.spec);
    finish(field.spec, spec_begin);
  }
  expect("}");
  return field;
}

// Only the range of a tuple or a generator includes the parentheses.
ast::Expr* Parser::parse_parenthesized() {
  const NestingLevel level = nest();
  const uint32_t begin = advance().range.begin;
  Expr* first = at(")") ? nullptr : parse_starred_expression();
  if (first != nullptr && accept(")")) {
    reject_starred(*first);
    return first;
  }
  Expr* whole = first != nullptr && at("for") ? parse_generator(first)
                                              : parse_display(ast::Container::kTuple, first,
                                                              &Parser::parse_starred_expression);
  expect_closer(")");
  return finish(whole, begin);
}

ast::Expr* Parser::parse_square_brackets() {
  const NestingLevel level = nest();
  advance();
  Expr* list = parse_items(ast::Container::kList, at("]") ? nullptr : parse_starred_expression());
  expect_closer("]");
  return list;
}

ast::Expr* Parser::parse_braces() {
  const NestingLevel level = nest();
  advance();
  Expr* first = at("}") || at("**") ? nullptr : parse_starred_expression();
  Expr* whole =
      first == nullptr || at(":") ? parse_entries(first) : parse_items(ast::Container::kSet, first);
  expect_closer("}");
  return whole;
}

ast::Expr* Parser::parse_items(ast::Container container, Expr* first) {
  if (first != nullptr && at("for")) return parse_comprehension(container, nullptr, first);
  return parse_display(container, first, &Parser::parse_starred_expression);
}

ast::Expr* Parser::parse_entries(Expr* first_key) {
  auto* dict = make<ast::DictDisplay>();
  for (Expr* key = first_key; key != nullptr || !at("}"); key = nullptr) {
    if (key != nullptr || !accept("**")) {
      if (key == nullptr) key = parse_expression();
      reject_starred(*key);
      expect(":");
    }
    Expr* value = parse_expression();
    if (key != nullptr && key == first_key && at("for")) {
      return parse_comprehension(ast::Container::kDict, key, value);
    }
    dict->entries.push_back({key, value});
    if (!accept(",")) break;
  }
  return dict;
}

ast::Display* Parser::parse_display(ast::Container container, Expr* first, Rule item) {
  auto* display = make<ast::Display>();
  display->container = container;
  for (Expr* next = first; next != nullptr;) {
    if (next->kind == ast::ExprKind::kStarred && !display->first_star) {
      display->first_star = display->items.size();
    }
    display->items.push_back(next);
    // In a subscript, an item may start with a colon.
    const bool more =
        accept(",") && (at_expression() || (at(":") && item == &Parser::parse_subscript));
    next = more ? (this->*item)() : nullptr;
  }
  return display;
}

ast::Expr* Parser::parse_comprehension(ast::Container container, Expr* key, Expr* element) {
  auto* comprehension = make<ast::Comprehension>();
  comprehension->container = container;
  comprehension->key = key;
  comprehension->element = element;
  comprehension->clauses = parse_clauses(*element);
  return comprehension;
}

ast::Expr* Parser::parse_generator(Expr* element) {
  auto* generator = make<ast::Generator>();
  generator->element = element;
  generator->clauses = parse_clauses(*element);
  return generator;
}

std::vector<ast::Clause> Parser::parse_clauses(const Expr& element) {
  reject_starred(element);
  std::vector<ast::Clause> clauses;
  while (accept("for")) {
    ast::Clause& clause = clauses.emplace_back();
    clause.target = parse_loop_target();
    clause.iterable = parse_or();
    while (accept("if")) clause.conditions.push_back(parse_or());
  }
  return clauses;
}

}  // namespace tsh::interp

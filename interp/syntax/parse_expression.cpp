#include <fmt/core.h>

#include <limits>
#include <unordered_set>
#include <utility>

#include "interp/syntax/grammar.h"

namespace tsh::interp {
namespace {

template <typename Op>
std::optional<Op> operator_of(const Token& token) {
  return token.kind == TokenKind::kKeywordOrOp ? find_operator<Op>(token.text) : std::nullopt;
}

// `**` groups to the right and binds tighter than a sign, so parse_unary reads it.
int precedence(BinaryOp op) {
  switch (op) {
    case BinaryOp::kOr:
      return 1;
    case BinaryOp::kXor:
      return 2;
    case BinaryOp::kAnd:
      return 3;
    case BinaryOp::kShiftLeft:
    case BinaryOp::kShiftRight:
      return 4;
    case BinaryOp::kAdd:
    case BinaryOp::kSubtract:
      return 5;
    default:
      return 6;
  }
}

// Negates a numeric literal in place. False if it is not one, or if negating might overflow.
bool negate_literal(ast::Expr& expression) {
  if (expression.kind != ast::ExprKind::kLiteral) return false;
  auto& value = expression.as<ast::Literal>().value;
  if (auto* real = std::get_if<double>(&value)) {
    *real = -*real;
    return true;
  }
  auto* integer = std::get_if<int64_t>(&value);
  if (integer == nullptr || *integer < 0) return false;
  *integer = -*integer;
  return true;
}

}  // namespace

ast::Expr* Parser::parse_list_of(Rule item) {
  const uint32_t begin = here();
  Expr* first = (this->*item)();
  return at(",") ? finish(parse_display(ast::Container::kTuple, first, item), begin) : first;
}

// Also consumes the `in` that follows the target.
ast::Expr* Parser::parse_loop_target() {
  Expr* target = parse_list_of(&Parser::parse_starred_target);
  check_target(*target, "assign to");
  expect("in");
  return target;
}

ast::Expr* Parser::parse_starred(Rule operand) {
  const uint32_t begin = here();
  if (!accept("*")) return (this->*operand)();
  auto* starred = make<ast::Starred>();
  starred->operand = (this->*operand)();
  return finish(starred, begin);
}

void Parser::reject_starred(const Expr& expression) {
  if (expression.kind != ast::ExprKind::kStarred) return;
  throw ParseError(expression.range,
                   "'*' can unpack only into a call, or among the items of a tuple, list or set");
}

void Parser::refuse_inner_yield(SourceRange keyword) {
  refuse_left_out(keyword, "'yield' inside an expression",
                  "give it a statement of its own, as in `sent = yield item`");
}

ast::Expr* Parser::parse_expression() {
  if (at("lambda")) return parse_lambda();
  if (at(TokenKind::kName) && at(":=", 1)) return parse_named();
  const uint32_t begin = here();
  Expr* value = parse_or();
  if (!at("if")) return value;
  const NestingLevel level = nest();
  advance();
  auto* conditional = make<ast::Conditional>();
  conditional->if_true = value;
  conditional->condition = parse_or();
  expect("else");
  conditional->if_false = parse_expression();
  return finish(conditional, begin);
}

ast::Expr* Parser::parse_named() {
  const NestingLevel level = nest();
  const uint32_t begin = here();
  auto* named = make<ast::Named>();
  named->target = parse_name();
  advance();
  named->value = parse_expression();
  return finish(named, begin);
}

ast::Expr* Parser::parse_lambda() {
  const NestingLevel level = nest();
  const uint32_t begin = advance().range.begin;
  auto* function = make<ast::Function>();
  function->name = Symbol("<lambda>");
  function->qualname = qualified(function->name);
  parse_parameters(*function, ":");
  expect_closer(":");
  auto* body = make<ast::Return>();
  body->value = parse_expression();
  body->range = body->value->range;
  function->body = {body};
  return finish(function, begin);
}

// Stops before `closer`.
void Parser::parse_parameters(ast::Function& function, std::string_view closer) {
  auto& parameters = function.parameters;
  const auto parse_annotated_name = [&] {
    ast::Name* name = parse_name();
    if (closer != ":" && accept(":")) parse_expression();
    return name;
  };
  bool keyword_only = false;
  ast::Name* var_positional = nullptr;
  ast::Name* var_keyword = nullptr;
  while (!at(closer)) {
    if (var_keyword != nullptr) fail_expected(fmt::format("'{}' after the ** parameter", closer));
    if (!keyword_only && !parameters.empty() && accept("/")) {
      function.positional_only_count = parameters.size();
    } else if (!keyword_only && accept("*")) {
      keyword_only = true;
      if (!at(",")) var_positional = parse_annotated_name();
    } else if (accept("**")) {
      var_keyword = parse_annotated_name();
    } else {
      ast::Name* name = parse_annotated_name();
      Expr* default_value = accept("=") ? parse_expression() : nullptr;
      const bool follows_default =
          !parameters.empty() && parameters.back().default_value != nullptr;
      if (!keyword_only && follows_default && default_value == nullptr) {
        throw ParseError(name->range,
                         fmt::format("parameter '{}' has no default but follows one that "
                                     "has\nhelp: give it a default, or move it forward",
                                     name->symbol.text()));
      }
      parameters.push_back({name, default_value});
      if (!keyword_only) function.positional_count = parameters.size();
    }
    if (!accept(",")) break;
  }
  function.has_var_positional = var_positional != nullptr;
  function.has_var_keyword = var_keyword != nullptr;
  for (ast::Name* name : {var_positional, var_keyword}) {
    if (name != nullptr) parameters.push_back({name, nullptr});
  }
}

ast::Expr* Parser::parse_logical(std::string_view keyword, Rule operand) {
  const uint32_t begin = here();
  Expr* first = (this->*operand)();
  if (!at(keyword)) return first;
  auto* logical = make<ast::Logical>();
  logical->is_or = keyword == "or";
  logical->operands = {first};
  while (accept(keyword)) logical->operands.push_back((this->*operand)());
  return finish(logical, begin);
}

ast::Expr* Parser::parse_not() {
  if (!at("not")) return parse_comparison();
  const NestingLevel level = nest();
  const uint32_t begin = advance().range.begin;
  auto* negation = make<ast::Not>();
  negation->operand = parse_not();
  return finish(negation, begin);
}

ast::Expr* Parser::parse_comparison() {
  const uint32_t begin = here();
  Expr* first = parse_arithmetic(0);
  auto step = accept_comparison_operator();
  if (!step) return first;
  auto* comparison = make<ast::Comparison>();
  comparison->first = first;
  for (uint32_t left_begin = begin; step; step = accept_comparison_operator()) {
    const uint32_t right_begin = here();
    step->operand = parse_arithmetic(0);
    step->range = range_since(std::exchange(left_begin, right_begin));
    comparison->steps.push_back(*step);
  }
  return finish(comparison, begin);
}

std::optional<ast::Comparison::Step> Parser::accept_comparison_operator() {
  using Step = ast::Comparison::Step;
  using Test = ast::Comparison::Test;
  if (const auto op = operator_of<CompareOp>(peek())) {
    advance();
    return Step{Test::kCompare, *op};
  }
  if (accept("is")) return Step{accept("not") ? Test::kIsNot : Test::kIs};
  if (accept("in")) return Step{Test::kIn};
  if (!accept("not")) return std::nullopt;
  expect("in");
  return Step{Test::kNotIn};
}

ast::Expr* Parser::parse_arithmetic(int min_precedence) {
  const uint32_t begin = here();
  Expr* first = parse_unary();
  ast::Arithmetic* chain = nullptr;
  while (const auto op = operator_of<BinaryOp>(peek())) {
    if (precedence(*op) < min_precedence) break;
    advance();
    Expr* operand = parse_arithmetic(precedence(*op) + 1);
    if (chain == nullptr) chain = make<ast::Arithmetic>();
    chain->steps.push_back({*op, operand, range_since(begin)});
  }
  if (chain == nullptr) return first;
  chain->first = first;
  return finish(chain, begin);
}

ast::Expr* Parser::parse_unary() {
  const uint32_t begin = here();
  const auto op = operator_of<UnaryOp>(peek());
  if (!op) {
    Expr* base = parse_postfix();
    if (!at("**")) return base;
    const NestingLevel level = nest();
    advance();
    auto* power = make<ast::Arithmetic>();
    Expr* exponent = parse_unary();
    power->first = base;
    power->steps = {{BinaryOp::kPower, exponent, range_since(begin)}};
    return finish(power, begin);
  }

  const NestingLevel level = nest();
  advance();
  Expr* operand = parse_unary();
  if (op == UnaryOp::kMinus) {
    if (negate_literal(*operand)) return finish(operand, begin);
    if (operand->kind == ast::ExprKind::kOversizedInteger &&
        operand->as<ast::OversizedInteger>().fits_if_negated) {
      return finish(make_literal(std::numeric_limits<int64_t>::min()), begin);
    }
  }
  auto* unary = make<ast::Unary>();
  unary->op = *op;
  unary->operand = operand;
  return finish(unary, begin);
}

ast::Expr* Parser::parse_postfix() {
  using Kind = ast::Suffix::Kind;
  const uint32_t begin = here();
  Expr* first = parse_atom();
  std::vector<ast::Suffix> suffixes;
  while (at(".") || at("(") || at("[")) {
    ast::Suffix& suffix = suffixes.emplace_back();
    if (accept(".")) {
      suffix.name_range = peek().range;
      suffix.name = mangled(expect_name());
      suffix.kind = at("(") ? Kind::kMethodCall : Kind::kAttribute;
    } else {
      suffix.kind = at("(") ? Kind::kCall : Kind::kSubscript;
    }
    if (suffix.kind == Kind::kSubscript) {
      suffix.index = parse_index();
    } else if (suffix.kind != Kind::kAttribute) {
      parse_arguments(suffix);
    }
    suffix.range = range_since(begin);
  }
  if (suffixes.empty()) return first;
  supply_super_arguments(*first, suffixes.front());
  auto* chain = make<ast::Postfix>();
  chain->first = first;
  chain->suffixes = std::move(suffixes);
  return finish(chain, begin);
}

void Parser::parse_arguments(ast::Suffix& call) {
  const NestingLevel level = nest();
  advance();
  std::vector<Expr*> keyword_values;
  std::unordered_set<uint32_t> given;
  while (!at(")")) {
    const uint32_t begin = here();
    if (at("*") || at("**")) call.has_unpacking = true;
    if (accept("**")) {
      call.keywords.emplace_back();
      keyword_values.push_back(parse_expression());
    } else if (at(TokenKind::kName) && at("=", 1)) {
      const Symbol keyword = call.keywords.emplace_back(expect_name());
      if (!given.insert(keyword.id()).second) {
        throw ParseError(range_since(begin),
                         fmt::format("the keyword '{}' is given twice", keyword.text()));
      }
      advance();
      keyword_values.push_back(parse_expression());
    } else {
      Expr* argument = parse_starred_expression();
      if (at("for")) argument = finish(parse_generator(argument), begin);
      if (!call.keywords.empty() && argument->kind != ast::ExprKind::kStarred) {
        throw ParseError(argument->range,
                         "a positional argument cannot follow a keyword argument\nhelp: move it "
                         "forward, or give it its keyword too");
      }
      call.arguments.push_back(argument);
    }
    if (!accept(",")) break;
  }
  expect_closer(")");
  call.arguments.insert(call.arguments.end(), keyword_values.begin(), keyword_values.end());
}

ast::Expr* Parser::parse_index() {
  const NestingLevel level = nest();
  const uint32_t begin = advance().range.begin;
  Expr* index = parse_subscript();
  if (at(",") || index->kind == ast::ExprKind::kStarred) {
    index =
        finish(parse_display(ast::Container::kTuple, index, &Parser::parse_subscript), begin + 1);
  }
  expect_closer("]");
  return index;
}

ast::Expr* Parser::parse_subscript() {
  if (at("*")) return parse_starred_expression();
  const uint32_t begin = here();
  Expr* start = at(":") ? nullptr : parse_expression();
  if (!accept(":")) return start;
  auto* slice = make<ast::Slice>();
  slice->start = start;
  if (at_expression()) slice->stop = parse_expression();
  if (accept(":") && at_expression()) slice->step = parse_expression();
  return finish(slice, begin);
}

}  // namespace tsh::interp

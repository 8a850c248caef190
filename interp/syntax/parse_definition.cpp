// `def`, `class` and decorators.

#include <fmt/core.h>

#include <ranges>

#include "interp/syntax/characters.h"
#include "interp/syntax/grammar.h"

namespace tsh::interp {

// `@d` before `def f` is `f = d(…)`, and so needs no node of its own.
ast::Stmt* Parser::parse_definition() {
  std::vector<Expr*> decorators;
  while (at("@")) {
    const SourceRange sign = advance().range;
    if (std::ssize(decorators) + depth_ >= kMaxSyntaxNesting)
      throw ParseError(sign, fmt::format("these decorators nest past the limit of {} levels",
                                         kMaxSyntaxNesting));
    decorators.push_back(parse_expression());
    if (!accept(TokenKind::kNewline)) fail_expected("the end of the decorator's line");
  }
  if (at("async")) fail_expected("'def'");
  if (!at("def") && !at("class")) fail_unfinished("expected 'def' or 'class' after the decorator");
  const uint32_t begin = here();
  ast::Name* name = nullptr;
  Expr* value = finish(advance().text == "def" ? parse_def(name) : parse_class(name), begin);
  for (Expr* decorator : decorators | std::views::reverse) {
    auto* call = make<ast::Postfix>();
    call->first = decorator;
    call->range = decorator->range;
    call->suffixes.push_back(
        {.kind = ast::Suffix::Kind::kCall, .range = decorator->range, .arguments = {value}});
    value = call;
  }
  auto* assignment = make<ast::Assign>();
  assignment->targets = {name};
  assignment->value = value;
  return assignment;
}

ast::Expr* Parser::parse_def(ast::Name*& name) {
  auto* function = make<ast::Function>();
  function->name = intern_name(peek().text);
  function->qualname = qualified(function->name);
  name = parse_name();
  if (at("[")) refuse_left_out(peek().range, "type parameters", "remove them");
  expect("(");
  parse_parameters(*function, ")");
  expect_closer(")");
  if (accept("->")) parse_expression();
  const std::string qualifier = fmt::format("{}.<locals>.", function->qualname.text());
  function->body = parse_block_in(
      {.function = function, .class_name = context_.class_name, .qualifier = qualifier}, "def");
  return function;
}

ast::Expr* Parser::parse_class(ast::Name*& name) {
  auto* definition = make<ast::Class>();
  const Symbol own_name = intern_name(peek().text);
  definition->qualname = qualified(own_name);
  name = parse_name();
  if (at("[")) refuse_left_out(peek().range, "type parameters", "remove them");
  if (at("(")) parse_arguments(definition->bases);
  definition->bases.range = range_since(name->range.begin);
  const std::string qualifier = fmt::format("{}.", definition->qualname.text());
  definition->body = parse_block_in({.class_body = definition,
                                     .class_name = own_name.text(),
                                     .qualifier = qualifier,
                                     .in_try = context_.in_try},
                                    "class");
  return definition;
}

Symbol Parser::qualified(Symbol name) const {
  return context_.qualifier.empty() ? name
                                    : Symbol(fmt::format("{}{}", context_.qualifier, name.text()));
}

// Inside the class C, `__name` is short for `_C__name`.
Symbol Parser::mangled(Symbol name) const {
  if (context_.class_name.empty()) return name;
  const std::string_view text = name.text();
  const size_t start = context_.class_name.find_first_not_of('_');
  if (!text.starts_with("__") || text.ends_with("__") || start == std::string_view::npos)
    return name;
  return Symbol(fmt::format("_{}{}", context_.class_name.substr(start), text));
}

// In a method, `super()` is short for `super(__class__, self)`.
void Parser::supply_super_arguments(const Expr& callee, ast::Suffix& call) {
  const ast::Function* method = context_.function;
  if (context_.class_name.empty() || method == nullptr || method->positional_count == 0 ||
      call.kind != ast::Suffix::Kind::kCall || !call.arguments.empty() ||
      callee.kind != ast::ExprKind::kName || callee.as<ast::Name>().symbol.text() != "super")
    return;
  for (const Symbol symbol : {Symbol("__class__"), method->parameters.front().name->symbol}) {
    auto* name = make<ast::Name>();
    name->symbol = symbol;
    name->range = call.range;
    call.arguments.push_back(name);
  }
}

}  // namespace tsh::interp

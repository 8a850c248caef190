#include <fmt/core.h>

#include <utility>

#include "interp/syntax/grammar.h"

namespace tsh::interp {
namespace {

std::optional<BinaryOp> augmented_operator(const Token& token) {
  if (token.kind != TokenKind::kKeywordOrOp || !token.text.ends_with('=')) return std::nullopt;
  return find_operator<BinaryOp>(token.text.substr(0, token.text.size() - 1));
}

}  // namespace

void Parser::parse_line(ast::Block& block) {
  if (at(TokenKind::kIndent)) {
    throw ParseError(peek(1).range,
                     "this line is indented, but no block begins before it\nhelp: line it up with "
                     "the line above");
  }
  Stmt* compound = parse_compound_statement();
  if (compound != nullptr) {
    block.push_back(compound);
  } else {
    parse_simple_statements(block);
  }
  ended_in_compound_statement_ = compound != nullptr;
}

void Parser::parse_simple_statements(ast::Block& block) {
  do {
    const uint32_t begin = here();
    block.push_back(finish(parse_simple_statement(), begin));
  } while (accept(";") && !at(TokenKind::kNewline));
  if (!accept(TokenKind::kNewline)) fail_expected("the end of the statement");
}

ast::Block Parser::parse_block(std::string_view keyword) {
  const NestingLevel level = nest();
  if (!accept(":")) {
    fail_expected(fmt::format("':' to begin the '{}' block", keyword),
                  at("=") ? "to compare, write '=='" : "");
  }
  ast::Block block;
  if (!accept(TokenKind::kNewline)) {
    parse_simple_statements(block);
    return block;
  }
  if (!accept(TokenKind::kIndent)) {
    const bool has_line = !at(TokenKind::kEnd) && !at(TokenKind::kDedent);
    fail_unfinished(fmt::format(
        "expected an indented block after '{}'\nhelp: {}write 'pass' in a block that does nothing",
        keyword, has_line ? "indent this line, or " : ""));
  }
  while (!accept(TokenKind::kDedent)) parse_line(block);
  return block;
}

ast::Block Parser::parse_block_in(Context context, std::string_view keyword) {
  const Context outer = std::exchange(context_, context);
  ast::Block block = parse_block(keyword);
  context_ = outer;
  return block;
}

ast::Block Parser::parse_loop_body(std::string_view keyword) {
  Context inner = context_;
  inner.in_loop = true;
  return parse_block_in(inner, keyword);
}

ast::Block Parser::parse_optional_block(std::string_view keyword) {
  return accept(keyword) ? parse_block(keyword) : ast::Block();
}

ast::Stmt* Parser::parse_compound_statement() {
  const uint32_t begin = here();
  if (accept("if")) return finish(parse_if(), begin);
  if (accept("while")) return finish(parse_while(), begin);
  if (accept("for")) return finish(parse_for(), begin);
  if (accept("try")) return finish(parse_try(), begin);
  if (accept("with")) return finish(parse_with(), begin);
  if (at("def") || at("class") || at("@")) return finish(parse_definition(), begin);
  if (at_match_statement()) refuse_left_out(peek().range, "'match'", "use 'if' and 'elif'");
  return nullptr;
}

ast::Stmt* Parser::parse_if() {
  auto* statement = make<ast::If>();
  do {
    Expr* condition = parse_expression();
    ast::Block body = parse_block(statement->branches.empty() ? "if" : "elif");
    statement->branches.push_back({condition, std::move(body)});
  } while (accept("elif"));
  statement->orelse = parse_optional_block("else");
  return statement;
}

ast::Stmt* Parser::parse_while() {
  auto* loop = make<ast::While>();
  loop->condition = parse_expression();
  loop->body = parse_loop_body("while");
  loop->orelse = parse_optional_block("else");
  return loop;
}

ast::Stmt* Parser::parse_for() {
  auto* loop = make<ast::For>();
  loop->target = parse_loop_target();
  loop->iterable = parse_expression_list();
  reject_starred(*loop->iterable);
  loop->body = parse_loop_body("for");
  loop->orelse = parse_optional_block("else");
  return loop;
}

ast::Stmt* Parser::parse_try() {
  auto* statement = make<ast::Try>();
  auto& handlers = statement->handlers;
  Context guarded = context_;
  guarded.in_try = true;
  statement->body = parse_block_in(guarded, "try");
  while (at("except")) {
    const SourceRange keyword = advance().range;
    if (!handlers.empty() && handlers.back().classes == nullptr) {
      throw ParseError(keyword,
                       "no handler may follow a bare 'except:'\nhelp: move that one to the end");
    }
    if (at("*")) refuse_left_out(keyword, "'except*'", "use a plain 'except'");
    ast::Try::Handler handler;
    if (!at(":")) handler.classes = parse_expression();
    if (accept("as")) handler.name = parse_name();
    handler.body = parse_block("except");
    handlers.push_back(std::move(handler));
  }
  if (!handlers.empty()) statement->orelse = parse_optional_block("else");
  statement->finalbody = parse_optional_block("finally");
  if (handlers.empty() && statement->finalbody.empty()) {
    fail_unfinished("expected 'except' or 'finally' after the 'try' block");
  }
  return statement;
}

ast::Stmt* Parser::parse_with() {
  auto* statement = make<ast::With>();
  const bool bracketed = at_bracketed_with_items() && accept("(");
  do {
    ast::With::Item item{parse_expression(), nullptr};
    if (accept("as")) {
      item.target = parse_postfix();
      check_target(*item.target, "assign to");
    }
    statement->items.push_back(item);
  } while (accept(",") && !(bracketed && at(")")));
  if (bracketed) expect_closer(")");
  statement->body = parse_block("with");
  return statement;
}

// Tells `with (a as b, c):` from `with (a).b() as c:`.
bool Parser::at_bracketed_with_items() const {
  if (!at("(")) return false;
  size_t ahead = 1;
  for (int open = 1; open > 0; ++ahead) {
    if (at("(", ahead)) ++open;
    if (at(")", ahead)) --open;
  }
  return at(":", ahead);
}

// `match` is an ordinary name, and no other line that starts with a name ends with a colon.
bool Parser::at_match_statement() const {
  if (!at(TokenKind::kName) || peek().text != "match") return false;
  size_t last = 0;
  while (peek(last + 1).kind != TokenKind::kNewline) ++last;
  return at(":", last);
}

ast::Stmt* Parser::parse_simple_statement() {
  if (at_yield()) return parse_yield({});
  if (at_expression()) return parse_assignment_or_expression();
  if (accept("pass")) return make<ast::Pass>();
  if (at("return") || at("break") || at("continue")) return parse_jump();
  if (accept("raise")) return parse_raise();
  if (accept("assert")) return parse_assert();
  if (accept("del")) return parse_delete();
  if (at("global") || at("nonlocal")) return parse_declaration();
  if (accept("import")) return parse_import();
  if (accept("from")) return parse_from_import();
  if (at(">>"))
    fail_expected("a statement",
                  "prompts are dropped only if the first line of code has one\nhelp: give it a "
                  ">>>, or remove this one");
  const bool continues_block = at("else") || at("elif") || at("except") || at("finally");
  fail_expected("a statement", continues_block
                                   ? "it must directly follow its block, and line up with its start"
                                   : "");
}

ast::Stmt* Parser::parse_jump() {
  const Token& keyword = advance();
  const bool returns = keyword.text == "return";
  if (!(returns ? context_.function != nullptr : context_.in_loop)) {
    throw ParseError(keyword.range, fmt::format("'{}' can stand only in a {}", keyword.text,
                                                returns ? "function" : "loop"));
  }
  if (keyword.text == "break") return make<ast::Break>();
  if (keyword.text == "continue") return make<ast::Continue>();
  auto* statement = make<ast::Return>();
  if (at_expression()) {
    statement->value = parse_expression_list();
    reject_starred(*statement->value);
  }
  return statement;
}

ast::Stmt* Parser::parse_yield(std::vector<Expr*> targets) {
  const bool bracketed = accept("(");
  const SourceRange keyword = advance().range;
  if (context_.function == nullptr)
    throw ParseError(keyword, "'yield' can stand only in a function");
  context_.function->is_generator = true;
  auto* statement = make<ast::Yield>();
  statement->targets = std::move(targets);
  statement->delegates = accept("from");
  if (statement->delegates || at_expression()) {
    statement->value = parse_expression_list();
    reject_starred(*statement->value);
  }
  if (bracketed) expect_closer(")");
  if (bracketed && !at(";") && !at(TokenKind::kNewline)) refuse_inner_yield(keyword);
  return statement;
}

ast::Stmt* Parser::parse_raise() {
  auto* statement = make<ast::Raise>();
  if (at_expression()) {
    statement->exception = parse_expression();
    if (accept("from")) statement->cause = parse_expression();
  }
  return statement;
}

ast::Stmt* Parser::parse_assert() {
  auto* statement = make<ast::Assert>();
  statement->condition = parse_expression();
  if (accept(",")) statement->message = parse_expression();
  return statement;
}

ast::Stmt* Parser::parse_delete() {
  auto* statement = make<ast::Delete>();
  statement->target = parse_list_of(&Parser::parse_expression);
  check_target(*statement->target, "delete");
  return statement;
}

ast::Stmt* Parser::parse_declaration() {
  auto* statement = make<ast::Declaration>();
  statement->is_global = advance().text == "global";
  do {
    statement->names.push_back(parse_name());
  } while (accept(","));
  return statement;
}

ast::Stmt* Parser::parse_import() {
  auto* statement = make<ast::Import>();
  do {
    ast::ImportItem item = parse_module_name();
    if (accept("as")) {
      item.binds = ast::ImportItem::Binds::kModule;
      item.target = parse_name();
    } else {
      item.target = finish(make<ast::Name>(), item.module_range.begin);
      item.target->symbol = Symbol(item.module.substr(0, item.module.find('.')));
    }
    statement->items.push_back(std::move(item));
  } while (accept(","));
  return statement;
}

ast::Stmt* Parser::parse_from_import() {
  if (at(".") || at("..."))
    refuse_left_out(peek().range, "relative imports", "name the module from the script's folder");
  auto* statement = make<ast::Import>();
  ast::ImportItem item = parse_module_name();
  expect("import");
  if (at("*")) {
    item.member_range = advance().range;
    if (context_.function != nullptr || context_.class_body != nullptr) {
      throw ParseError(item.member_range, "'import *' cannot stand in a function or a class");
    }
    item.binds = ast::ImportItem::Binds::kAllMembers;
    statement->items.push_back(std::move(item));
    return statement;
  }
  item.binds = ast::ImportItem::Binds::kMember;
  const bool bracketed = accept("(");
  do {
    const ast::Name* member = item.target = parse_name();
    item.member = member->symbol;
    item.member_range = member->range;
    if (accept("as")) item.target = parse_name();
    statement->items.push_back(item);
  } while (accept(",") && !(bracketed && at(")")));
  if (bracketed) expect_closer(")");
  // A __future__ import changes nothing: this is Python 3, and annotations are never evaluated.
  if (item.module == "__future__") return make<ast::Pass>();
  return statement;
}

ast::ImportItem Parser::parse_module_name() {
  const uint32_t begin = here();
  std::string module(expect_name().text());
  while (accept(".")) module.append(".").append(expect_name().text());
  return {.module = std::move(module),
          .module_range = range_since(begin),
          .is_guarded = context_.in_try || context_.function != nullptr};
}

ast::Stmt* Parser::parse_assignment_or_expression() {
  const bool starts_with_print = at(TokenKind::kName) && peek().text == "print";
  Expr* value = parse_expression_list();
  if (starts_with_print && value->kind == ast::ExprKind::kName && at_expression()) {
    fail_expected("'(' after 'print'", "print is a function: write print(...)");
  }

  if (const auto op = augmented_operator(peek())) {
    if (value->kind == ast::ExprKind::kDisplay) {
      throw ParseError(value->range, fmt::format("'{}' takes a single target", peek().text));
    }
    check_target(*value, "assign to");
    advance();
    auto* statement = make<ast::AugmentedAssign>();
    statement->target = value;
    statement->op = *op;
    statement->value = parse_expression_list();
    reject_starred(*statement->value);
    return statement;
  }

  if (accept(":")) {
    check_target(*value, "annotate");
    const uint32_t begin = here();
    parse_expression();
    if (context_.class_body != nullptr && value->kind == ast::ExprKind::kName)
      context_.class_body->annotations.push_back(
          {value->as<ast::Name>().symbol, range_since(begin)});
    if (!at("=")) return make<ast::Pass>();
  }
  std::vector<Expr*> targets;
  while (accept("=")) {
    check_target(*value, "assign to");
    targets.push_back(value);
    if (at_yield()) return parse_yield(std::move(targets));
    value = parse_expression_list();
  }
  reject_starred(*value);
  if (targets.empty()) {
    auto* statement = make<ast::Expression>();
    statement->value = value;
    return statement;
  }
  auto* statement = make<ast::Assign>();
  statement->targets = std::move(targets);
  statement->value = value;
  return statement;
}

void Parser::check_target(const Expr& target, std::string_view action) {
  if (target.kind == ast::ExprKind::kName) return;
  if (target.kind == ast::ExprKind::kPostfix) {
    const ast::Suffix::Kind last = target.as<ast::Postfix>().suffixes.back().kind;
    if (last == ast::Suffix::Kind::kAttribute || last == ast::Suffix::Kind::kSubscript) return;
    throw ParseError(target.range,
                     fmt::format("cannot {} the result of a call\nhelp: to write into a tensor "
                                 "that a call returns, use f(x)[...] = value",
                                 action));
  }
  reject_starred(target);
  if (target.kind != ast::ExprKind::kDisplay ||
      target.as<ast::Display>().container == ast::Container::kSet) {
    throw ParseError(target.range,
                     fmt::format("cannot {} this expression\n"
                                 "a target is a name, an attribute, a subscript or a tuple of them",
                                 action));
  }
  bool may_have_star = action != "delete";
  for (const Expr* item : target.as<ast::Display>().items) {
    const bool starred = item->kind == ast::ExprKind::kStarred;
    if (starred && !std::exchange(may_have_star, false)) {
      throw ParseError(item->range, "only one target can have '*', and none after 'del'");
    }
    check_target(starred ? *item->as<ast::Starred>().operand : *item, action);
  }
}

}  // namespace tsh::interp

#pragma once

// The recursive-descent parser behind parser.h. The token cursor is in parser.cpp, and the rules
// are in parse_statement.cpp, parse_definition.cpp, parse_expression.cpp and parse_atom.cpp.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/ast.h"
#include "interp/syntax/lexer.h"
#include "interp/syntax/parse_error.h"

namespace tsh::interp {

class Parser {
 public:
  // `text` is normalised and starts at `offset`.
  Parser(std::string_view text, uint32_t offset);

  std::unique_ptr<ast::Program> parse_program();
  bool ended_in_compound_statement() const { return ended_in_compound_statement_; }

 private:
  using Expr = ast::Expr;
  using Stmt = ast::Stmt;
  using Rule = Expr* (Parser::*)();

  // What the code that is being read stands in.
  struct Context {
    ast::Function* function = nullptr;
    ast::Class* class_body = nullptr;  // Null inside its methods.
    std::string_view class_name;       // Of the innermost class, inside its methods too.
    std::string_view qualifier;        // What the qualified names of definitions begin with.
    bool in_loop = false;
    bool in_try = false;
  };

  // Statements
  void parse_line(ast::Block& block);
  void parse_simple_statements(ast::Block& block);
  ast::Block parse_block(std::string_view keyword);
  ast::Block parse_block_in(Context context, std::string_view keyword);
  ast::Block parse_loop_body(std::string_view keyword);
  ast::Block parse_optional_block(std::string_view keyword);
  Stmt* parse_compound_statement();  // Null if none starts here.
  Stmt* parse_if();
  Stmt* parse_while();
  Stmt* parse_for();
  Stmt* parse_try();
  Stmt* parse_with();
  bool at_bracketed_with_items() const;
  bool at_match_statement() const;
  Stmt* parse_simple_statement();
  Stmt* parse_jump();
  bool at_yield() const { return at("yield") || (at("(") && at("yield", 1)); }
  Stmt* parse_yield(std::vector<Expr*> targets);
  Stmt* parse_raise();
  Stmt* parse_assert();
  Stmt* parse_delete();
  Stmt* parse_declaration();
  Stmt* parse_import();
  Stmt* parse_from_import();
  ast::ImportItem parse_module_name();
  Stmt* parse_assignment_or_expression();

  // Definitions
  Stmt* parse_definition();
  Expr* parse_def(ast::Name*& name);
  Expr* parse_class(ast::Name*& name);
  Symbol qualified(Symbol name) const;
  Symbol mangled(Symbol name) const;
  void supply_super_arguments(const Expr& callee, ast::Suffix& call);

  // Expressions, from the loosest binding to the tightest
  Expr* parse_list_of(Rule item);  // A tuple if there is a comma.
  Expr* parse_expression_list() { return parse_list_of(&Parser::parse_starred_expression); }
  Expr* parse_loop_target();
  Expr* parse_starred(Rule operand);
  Expr* parse_starred_expression() { return parse_starred(&Parser::parse_expression); }
  Expr* parse_starred_target() { return parse_starred(&Parser::parse_postfix); }
  Expr* parse_expression();
  Expr* parse_named();
  Expr* parse_lambda();
  void parse_parameters(ast::Function& function, std::string_view closer);
  Expr* parse_logical(std::string_view keyword, Rule operand);
  Expr* parse_or() { return parse_logical("or", &Parser::parse_and); }
  Expr* parse_and() { return parse_logical("and", &Parser::parse_not); }
  Expr* parse_not();
  Expr* parse_comparison();
  std::optional<ast::Comparison::Step> accept_comparison_operator();
  Expr* parse_arithmetic(int min_precedence);
  Expr* parse_unary();
  Expr* parse_postfix();
  void parse_arguments(ast::Suffix& call);
  Expr* parse_index();
  Expr* parse_subscript();

  // Atoms
  Expr* parse_atom();
  ast::Literal* make_literal(ast::Literal::Constant value);
  ast::Name* parse_name();
  Expr* parse_integer();
  Expr* parse_strings();
  void parse_pieces_and_fields(ast::FormattedString& string);
  ast::FormattedString::Field parse_field(std::string text_before);
  Expr* parse_parenthesized();
  Expr* parse_square_brackets();
  Expr* parse_braces();
  // These continue after the first item, which the caller has parsed. It is null if there is none.
  Expr* parse_items(ast::Container container, Expr* first);
  Expr* parse_entries(Expr* first_key);
  ast::Display* parse_display(ast::Container container, Expr* first, Rule item);
  Expr* parse_comprehension(ast::Container container, Expr* key, Expr* element);
  Expr* parse_generator(Expr* element);
  std::vector<ast::Clause> parse_clauses(const Expr& element);

  static void check_target(const Expr& target, std::string_view action);
  static void reject_starred(const Expr& expression);
  [[noreturn]] static void refuse_inner_yield(SourceRange keyword);

  // The token cursor
  const Token& peek(size_t ahead = 0) const;
  const Token& advance();
  bool at(TokenKind kind) const { return peek().kind == kind; }
  bool at(std::string_view text, size_t ahead = 0) const { return peek(ahead).is(text); }
  bool at_expression() const;
  // Consumes the next token if `at(expected)`.
  bool accept(auto expected) {
    const bool found = at(expected);
    if (found) advance();
    return found;
  }
  void expect(std::string_view text);
  void expect_closer(std::string_view closer);
  Symbol expect_name();
  [[noreturn]] void fail_expected(std::string_view what, std::string_view advice = {}) const;
  [[noreturn]] void fail_unfinished(const std::string& message) const;

  uint32_t here() const { return peek().range.begin; }
  SourceRange range_since(uint32_t begin) const { return {begin, last_end_}; }
  NestingLevel nest() { return {depth_, peek().range}; }

  template <typename T>
  T* make() {
    return static_cast<T*>(program_->nodes.emplace_back(std::make_unique<T>()).get());
  }
  // Gives a node its range, which ends with the last token read.
  template <typename T>
  T* finish(T* node, uint32_t begin) const {
    node->range = range_since(begin);
    return node;
  }

  std::string_view text_;
  uint32_t offset_;
  Tokens tokens_;
  size_t next_ = 0;
  uint32_t last_end_ = 0;  // Of the last token that is not a line end or an indent.
  std::unique_ptr<ast::Program> program_;
  int depth_ = 0;
  Context context_;
  bool ended_in_compound_statement_ = false;
};

}  // namespace tsh::interp

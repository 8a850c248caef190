#pragma once

// The evaluator. A Frame walks the resolved tree of one running function, generator or program; its
// members are in expressions.cpp, postfix.cpp, assignments.cpp and statements.cpp.
//
// Invariant: just before an operation that can fail or touch a tensor, and after its operands have
// been evaluated, `context.site` is set to its range. Errors, warnings and provenance records read
// it, so no node has to catch an exception to give it a place.

#include <span>
#include <vector>

#include "interp/eval/machine.h"
#include "interp/syntax/ast.h"

namespace tsh::interp {

class Dict;

class Frame {
 public:
  // How a statement ended, unless by an exception.
  enum class Flow : uint8_t { kNormal, kBreak, kContinue, kReturn };

  // The caller owns the slots, one for each name in the layout.
  Frame(Machine& machine, const ast::FrameLayout& layout, std::span<Value> slots)
      : machine_(machine),
        layout_(layout),
        slots_(slots.data()),
        caller_(std::exchange(machine.current_frame, this)) {}
  ~Frame() { machine_.current_frame = caller_; }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  Machine& machine() const { return machine_; }
  const Frame* caller() const { return caller_; }
  std::vector<Variable> locals() const;  // Those that are bound.

  Value evaluate(const ast::Expr& expression) {
    if (expression.kind == ast::ExprKind::kName) return load(expression.as<ast::Name>());
    if (expression.kind == ast::ExprKind::kLiteral) {
      return machine_.constants[expression.as<ast::Literal>().slot];
    }
    return evaluate_compound(expression);
  }
  bool test(const ast::Expr& condition);
  Ref<Iterator> evaluate_iterator(const ast::Expr& iterable);

  // A store that fails, or that writes to a tensor, is attributed to `site`.
  void assign(const ast::Expr& target, Value&& value, SourceRange site) {
    if (target.kind != ast::ExprKind::kName) return assign_compound(target, std::move(value), site);
    variable(target.as<ast::Name>()) = std::move(value);
  }

  Flow execute(const ast::Stmt& statement);
  // Returns the statement's value. `shown` is true at the top level, where it may be echoed.
  Value execute_expression(const ast::Expression& statement, bool shown);
  Value run_function_body(const ast::Block& body);

  // The cell of a captured variable. Its slot stays absent until the cell is first needed.
  const Value& cell_in(uint32_t slot);

 private:
  class Subscription;

  // The reference is valid until script code next runs.
  Value& variable(const ast::Name& name) {
    if (name.storage == ast::Name::Storage::kGlobal) return machine_.globals.use(name.slot);
    if (name.storage == ast::Name::Storage::kLocal) return slots_[name.slot];
    return cell_in(name.slot).as<Cell>().value;
  }
  Value load(const ast::Name& name) {
    const Value& value = variable(name);
    return value.present() ? value : load_builtin(name);
  }

  // expressions.cpp
  const Value& load_builtin(const ast::Name& name);
  [[noreturn]] void fail_unbound(const ast::Name& name);
  Value evaluate_compound(const ast::Expr& expression);
  Value evaluate_or_none(const ast::Expr* expression);
  Value evaluate_string(const ast::FormattedString& string);
  void append_items(std::span<ast::Expr* const> expressions, std::vector<Value>& items);
  Value evaluate_display(const ast::Display& display);
  Value evaluate_dict(const ast::DictDisplay& display);
  void evaluate_entry(const ast::Expr& key, const ast::Expr& item, Dict& into);
  Value evaluate_comprehension(const ast::Comprehension& comprehension);
  Value evaluate_slice(const ast::Slice& slice);
  Value evaluate_unary(const ast::Unary& operation);
  Value evaluate_arithmetic(const ast::Arithmetic& chain);
  Value evaluate_logical(const ast::Logical& chain);
  Value evaluate_comparison(const ast::Comparison& chain);
  std::vector<std::pair<Value, Value>> evaluate_mapping(const ast::Expr& expression);

  // postfix.cpp
  Value evaluate_postfix(const ast::Expr& first, std::span<const ast::Suffix> suffixes);
  Value evaluate_suffix(Value&& operand, const ast::Suffix& suffix);
  Value evaluate_attribute(const Value& owner, const ast::Suffix& suffix);
  Value evaluate_method_call(Value&& receiver, const ast::Suffix& suffix);
  Value evaluate_call(const Value& callee, const ast::Suffix& suffix);
  Value call_with(const Callable& callee, Value&& receiver, const ast::Suffix& suffix);
  Value call_with_unpacking(const Callable& callee, Value receiver, const ast::Suffix& suffix);

  // assignments.cpp
  void execute_assign(const ast::Assign& statement);
  bool try_parallel_assign(const ast::Assign& statement);
  void execute_augmented_assign(const ast::AugmentedAssign& statement);
  // `pending` are the values that the same tuple assignment has yet to store.
  void assign_compound(const ast::Expr& target, Value value, SourceRange site,
                       std::span<const Value> pending = {});
  void assign_each(const ast::Display& targets, std::span<Value> values, SourceRange site);
  void check_swaps_ahead(const ast::Display& targets, std::span<const Value> values,
                         SourceRange site);
  void execute_delete(const ast::Expr& target, SourceRange site);
  Value evaluate_owner(const ast::Postfix& target);
  Value evaluate_written_owner(const ast::Postfix& target, SourceRange site);

  // statements.cpp
  Flow execute(const ast::Block& block);
  Flow execute_if(const ast::If& statement);
  Flow execute_while(const ast::While& loop);
  Flow execute_for(const ast::For& loop);
  void check_loop_variables(const ast::Expr& target, SourceRange iterable);
  Flow execute_try(const ast::Try& statement);
  Flow execute_with_handlers(const ast::Try& statement);
  bool handles(const ast::Try::Handler& handler, const Exception& exception);
  Flow execute_with(const ast::With& statement);
  [[noreturn]] void execute_raise(const ast::Raise& statement);
  void execute_assert(const ast::Assert& statement);
  void execute_import(const ast::Import::Item& item);

  Machine& machine_;
  const ast::FrameLayout& layout_;
  Value* slots_;
  const Frame* caller_;
  Value result_;  // The return value, while Flow::kReturn propagates.
};

}  // namespace tsh::interp

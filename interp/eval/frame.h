#pragma once

// The evaluator. A Frame walks the resolved tree of one running function, generator or program; its
// members are in expressions.cpp, postfix.cpp, assignments.cpp, statements.cpp and definitions.cpp.
//
// Invariant: just before an operation that can fail or touch a tensor, and after its operands have
// been evaluated, `site` is set to its range. That is context.site, which errors, warnings and
// provenance records read, so no node has to catch an exception to give it a place. The library's
// frames set Machine::library_site instead, and so leave context.site at the user's line.

#include <span>
#include <vector>

#include "interp/eval/machine.h"
#include "interp/syntax/ast.h"

namespace tsh::interp {

// Where a generator has stopped. Flow::kYield propagates out through the enclosing statements, and
// each adds a Level that records which of its parts was running. To resume, the function's body is
// entered again, and each statement pops its Level and jumps straight to that part.
struct Suspension {
  struct Level {
    size_t position = 0;  // Among the statement's parts.
    Value value;  // What the statement holds meanwhile: an iterator, managers or an exception.
    Value other;  // The return value that waits for a `finally` block.
  };

  std::vector<Level> levels;  // The outermost is last.
  bool has_cleanup = false;   // Whether a `try` or a `with` is among them.
  Value sent;                 // What the `yield` is to give,
  Ref<Exception> thrown;      // or else to raise.
};

class Frame {
 public:
  // How a statement ended, unless by an exception.
  enum class Flow : uint8_t { kNormal, kBreak, kContinue, kReturn, kYield };

  // The caller owns the slots, one for each name in the layout.
  Frame(Machine& machine, const ast::FrameLayout& layout, std::span<Value> slots)
      : site(layout.is_library ? machine.library_site : context.site),
        machine_(machine),
        globals_(machine.modules[layout.module]->globals),
        layout_(layout),
        slots_(slots.data()),
        caller_(std::exchange(machine.current_frame, this)) {}
  ~Frame() { machine_.current_frame = caller_; }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  Machine& machine() const { return machine_; }
  const Frame* caller() const { return caller_; }
  bool is_library() const { return layout_.is_library; }
  std::vector<Variable> locals() const;  // Those that are bound.

  [[gnu::always_inline]] Value evaluate(const ast::Expr& expression) {
    if (expression.kind == ast::ExprKind::kName) return load(expression.as<ast::Name>());
    if (expression.kind == ast::ExprKind::kLiteral) {
      return machine_.constants[expression.as<ast::Literal>().slot];
    }
    if (expression.kind == ast::ExprKind::kPostfix)
      return evaluate_postfix(expression.as<ast::Postfix>());
    if (expression.kind == ast::ExprKind::kArithmetic)
      return evaluate_arithmetic(expression.as<ast::Arithmetic>());
    return evaluate_compound(expression);
  }
  bool test(const ast::Expr& condition);
  Ref<Iterator> evaluate_iterator(const ast::Expr& iterable);

  // A store that fails, or that writes to a tensor, is attributed to `range`.
  [[gnu::always_inline]] void assign(const ast::Expr& target, Value&& value, SourceRange range) {
    if (target.kind != ast::ExprKind::kName)
      return assign_compound(target, std::move(value), range);
    variable(target.as<ast::Name>()) = std::move(value);
  }

  Flow execute(const ast::Stmt& statement);
  // Returns the statement's value. `shown` is true at the top level, where it may be echoed.
  Value execute_expression(const ast::Expression& statement, bool shown);
  Value run_body(const ast::Block& body) {
    return execute(body) == Flow::kNormal ? Value::none() : std::move(result_);
  }
  // Runs a generator's body from its start, or from `suspension`. Gives what it yields, in which
  // case `suspension` has levels again, or else what it returns.
  Value resume_body(const ast::Block& body, Suspension& suspension);

  // The cell of a captured variable. Its slot stays absent until the cell is first needed.
  const Value& cell_in(uint32_t slot);

  Site& site;

 private:
  class Subscription;

  // The reference is valid until script code next runs.
  [[gnu::always_inline]] Value& variable(const ast::Name& name) {
    if (name.storage == ast::Name::Storage::kGlobal) return globals_.use(name.slot);
    if (name.storage == ast::Name::Storage::kLocal) return slots_[name.slot];
    return cell_in(name.slot).as<Cell>().value;
  }
  [[gnu::always_inline]] Value load(const ast::Name& name) {
    const Value& value = variable(name);
    return value.present() ? value : load_unbound(name);
  }

  // expressions.cpp
  Value load_unbound(const ast::Name& name);
  Value look_up_unbound(const ast::Name& name);
  [[noreturn]] void fail_unbound(const ast::Name& name);
  Value evaluate_compound(const ast::Expr& expression);
  Value evaluate_or_none(const ast::Expr* expression);
  Value evaluate_string(const ast::FormattedString& string);
  void append_items(std::span<ast::Expr* const> expressions, std::vector<Value>& items);
  Value evaluate_display(const ast::Display& display);
  Value evaluate_dict(const ast::DictDisplay& display);
  void evaluate_entry(const ast::Expr& key, const ast::Expr& item, Dict& into);
  Value evaluate_comprehension(const ast::Comprehension& comprehension);
  bool is_true(const Value& value, SourceRange range) const;
  Value apply(const ast::Comparison::Step& step, const Value& left, const Value& right) const;
  Value evaluate_slice(const ast::Slice& slice);
  Value evaluate_unary(const ast::Unary& operation);
  Value evaluate_arithmetic(const ast::Arithmetic& chain);
  Value evaluate_logical(const ast::Logical& chain);
  Value evaluate_comparison(const ast::Comparison& chain);
  std::vector<std::pair<Value, Value>> evaluate_mapping(const ast::Expr& expression);

  // postfix.cpp
  Value evaluate_postfix(const ast::Postfix& chain);
  // What the chain's last suffix applies to: `a.b` in `a.b[i]`.
  [[gnu::always_inline]] Value evaluate_owner(const ast::Postfix& chain) {
    return &chain.suffixes.front() == &chain.suffixes.back() ? evaluate(*chain.first)
                                                             : evaluate_all_but_last(chain);
  }
  Value evaluate_all_but_last(const ast::Postfix& chain);
  Value evaluate_suffix(Value&& operand, const ast::Suffix& suffix);
  Value evaluate_subscript(const Value& container, const ast::Suffix& suffix);
  Value evaluate_attribute(const Value& owner, const ast::Suffix& suffix);
  Value evaluate_call(const Value& callee, const ast::Suffix& suffix);
  Value call_instance(const Value& callee, const ast::Suffix& suffix);
  Value call_with(const Callable& callee, Value&& receiver, const ast::Suffix& suffix);
  Value call_with_many(const Callable& callee, Value&& receiver, const ast::Suffix& suffix);
  Value invoke(const Callable& callee, std::span<Value> values, const ast::Suffix& suffix);
  Value call_with_unpacking(const Callable& callee, Value receiver, const ast::Suffix& suffix);

  // assignments.cpp
  void execute_assign(const ast::Assign& statement);
  bool try_parallel_assign(const ast::Assign& statement);
  void execute_augmented_assign(const ast::AugmentedAssign& statement);
  void unpack_into(const ast::Display& targets, Value iterable, SourceRange range);
  // `pending` are the values that the same tuple assignment has yet to store.
  void assign_compound(const ast::Expr& target, Value value, SourceRange range,
                       std::span<const Value> pending = {});
  void assign_each(const ast::Display& targets, std::span<Value> values, SourceRange range);
  void check_swaps_ahead(const ast::Display& targets, std::span<const Value> values,
                         SourceRange range);
  void execute_delete(const ast::Expr& target, SourceRange range);
  Value evaluate_written_owner(const ast::Postfix& target, SourceRange range);

  // statements.cpp
  Flow execute(const ast::Block& block);
  Value evaluate_statement(const ast::Expression& statement, bool shown);
  Flow execute_in_line(const ast::Block& block);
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
  Flow execute_yield(const ast::Yield& statement);
  Flow execute_handler(const ast::Try& statement, size_t position, const Ref<Exception>& exception);
  Ref<Exception> to_exception(const ast::Expr& expression);
  // Each compound statement starts with resume() and ends its parts with leave().
  Suspension::Level resume();
  size_t resume_position();
  Flow leave(Flow flow, size_t position) {
    if (flow == Flow::kYield) suspension_->levels.push_back({position});
    return flow;
  }
  Flow suspend(Suspension::Level level, bool has_cleanup = false);

  // definitions.cpp
  Value evaluate_class(const ast::Class& definition);
  Value run_class_body(const ast::Class& definition, const Arguments& bases);
  void execute_import(const ast::ImportItem& item);
  Value try_import(const ast::ImportItem& item);
  void import_all_members(const Value& module);

  Machine& machine_;
  Globals& globals_;
  const ast::FrameLayout& layout_;
  Value* slots_;
  const Frame* caller_;
  Value result_;                      // What is returned or yielded, while that Flow propagates.
  Suspension* suspension_ = nullptr;  // Of a generator.
  bool is_resuming_ = false;          // On the way back to its `yield`.
};

}  // namespace tsh::interp

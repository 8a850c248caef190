// Control flow and exceptions. Suspension, in frame.h, tells how a generator stops and resumes.

#include "interp/eval/frame.h"
#include "interp/eval/generator.h"
#include "interp/eval/memory_reserve.h"
#include "interp/eval/scope_exit.h"
#include "interp/values/aliasing_lints.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

using ast::StmtKind;
using Flow = Frame::Flow;

// The parts of a compound statement in which a generator can stop.
constexpr size_t kBody = 0;
constexpr size_t kElse = 1;
constexpr size_t kFirstHandler = 2;

// `later` was raised while `earlier`, if there is one, was being handled.
Ref<Exception> chained(Ref<Exception> later, const Ref<Exception>& earlier) {
  if (earlier && later != earlier && later->during.is_none()) later->during = earlier;
  return later;
}

// Null unless `value` is an exception class.
const Type* as_exception_class(const Value& value) {
  const Type* type = value.try_as<Type>();
  return type != nullptr && type->derives_from(exception_type(kBaseException)) ? type : nullptr;
}

// Makes `exception` the one that a bare `raise` raises, until the result is dropped.
auto start_handling(Machine& machine, Ref<Exception> exception) {
  return ScopeExit(
      [&machine, outer = std::exchange(machine.handled_exception, std::move(exception))] {
        machine.handled_exception = outer;
      });
}

// A MissingFeature must end the script: no `except` catches it, and neither a jump out of `finally`
// nor a later exception replaces it.
bool is_uncatchable(const Ref<Exception>& exception) {
  return exception && is_missing_feature(exception->error_class);
}

}  // namespace

Value Frame::resume_body(const ast::Block& body, Suspension& suspension) {
  suspension_ = &suspension;
  suspension.has_cleanup = false;
  is_resuming_ = !suspension.levels.empty();
  return run_body(body);
}

Suspension::Level Frame::resume() {
  if (!is_resuming_) return {};
  Suspension::Level level = std::move(suspension_->levels.back());
  suspension_->levels.pop_back();
  return level;
}

[[gnu::noinline]] size_t Frame::resume_position() { return resume().position; }

Flow Frame::suspend(Suspension::Level level, bool has_cleanup) {
  suspension_->levels.push_back(std::move(level));
  suspension_->has_cleanup |= has_cleanup;
  return Flow::kYield;
}

[[gnu::always_inline]] inline Value Frame::evaluate_statement(const ast::Expression& statement,
                                                              bool shown) {
  Value value = evaluate(*statement.value);
  if (value.is(Kind::kTensor) && value.counted()->use_count() == 1) {
    site = statement.range;
    warn_if_written_and_dropped(value, shown);
  }
  return value;
}

Value Frame::execute_expression(const ast::Expression& statement, bool shown) {
  return evaluate_statement(statement, shown);
}

// Runs plain assignments and expression statements inline, because a call of execute() would cost
// as much as they do.
[[gnu::always_inline]] inline Flow Frame::execute_in_line(const ast::Block& block) {
  auto next = block.begin();
  if (is_resuming_) [[unlikely]]
    next += static_cast<ptrdiff_t>(resume_position());
  for (const auto end = block.end(); next != end; ++next) {
    machine_.reach_safe_point();
    const ast::Stmt& statement = **next;
    if (statement.kind == StmtKind::kAssign && statement.as<ast::Assign>().has_one_plain_target()) {
      const auto& assignment = statement.as<ast::Assign>();
      assign(*assignment.targets.front(), evaluate(*assignment.value), statement.range);
    } else if (statement.kind == StmtKind::kExpression) {
      evaluate_statement(statement.as<ast::Expression>(), false);
    } else if (const Flow flow = execute(statement); flow != Flow::kNormal) {
      return leave(flow, next - block.begin());
    }
  }
  return Flow::kNormal;
}

Flow Frame::execute(const ast::Block& block) { return execute_in_line(block); }

Flow Frame::execute(const ast::Stmt& statement) {
  switch (statement.kind) {
    case StmtKind::kExpression:
      execute_expression(statement.as<ast::Expression>(), false);
      break;
    case StmtKind::kAssign:
      execute_assign(statement.as<ast::Assign>());
      break;
    case StmtKind::kAugmentedAssign:
      execute_augmented_assign(statement.as<ast::AugmentedAssign>());
      break;
    case StmtKind::kDelete:
      execute_delete(*statement.as<ast::Delete>().target, statement.range);
      break;
    case StmtKind::kIf:
      return execute_if(statement.as<ast::If>());
    case StmtKind::kWhile:
      return execute_while(statement.as<ast::While>());
    case StmtKind::kFor:
      return execute_for(statement.as<ast::For>());
    case StmtKind::kBreak:
      return Flow::kBreak;
    case StmtKind::kContinue:
      return Flow::kContinue;
    case StmtKind::kPass:
    case StmtKind::kDeclaration:
      break;
    case StmtKind::kReturn: {
      const ast::Expr* value = statement.as<ast::Return>().value;
      result_ = value != nullptr ? evaluate(*value) : Value::none();
      return Flow::kReturn;
    }
    case StmtKind::kYield:
      return execute_yield(statement.as<ast::Yield>());
    case StmtKind::kTry:
      return execute_try(statement.as<ast::Try>());
    case StmtKind::kRaise:
      execute_raise(statement.as<ast::Raise>());
    case StmtKind::kAssert:
      execute_assert(statement.as<ast::Assert>());
      break;
    case StmtKind::kWith:
      return execute_with(statement.as<ast::With>());
    case StmtKind::kImport:
      for (const auto& item : statement.as<ast::Import>().items) execute_import(item);
      break;
  }
  return Flow::kNormal;
}

Flow Frame::execute_if(const ast::If& statement) {
  const auto& branches = statement.branches;
  size_t taken = 0;
  if (is_resuming_) {
    taken = resume_position();
  } else {
    while (taken < branches.size() && !test(*branches[taken].condition)) ++taken;
  }
  return leave(execute(taken < branches.size() ? branches[taken].body : statement.orelse), taken);
}

Flow Frame::execute_while(const ast::While& loop) {
  if (!is_resuming_ || resume_position() == kBody) {
    while (is_resuming_ || test(*loop.condition)) {
      site = loop.condition->range;
      kernels::throw_if_interrupted();
      const Flow flow = execute(loop.body);
      if (flow == Flow::kBreak) return Flow::kNormal;
      if (flow == Flow::kReturn || flow == Flow::kYield) return leave(flow, kBody);
    }
  }
  return leave(execute(loop.orelse), kElse);
}

Flow Frame::execute_for(const ast::For& loop) {
  Suspension::Level level = resume();
  if (level.position == kBody) {
    if (!is_resuming_) level.value = evaluate_iterator(*loop.iterable);
    Iterator& iterator = level.value.as<Iterator>();
    Flow flow = Flow::kNormal;
    while (flow != Flow::kBreak) {
      if (!is_resuming_) {
        site = loop.iterable->range;
        kernels::throw_if_interrupted();
        Value item = iterator.next();
        if (!item.present()) break;
        assign(*loop.target, std::move(item), loop.target->range);
      }
      flow = execute_in_line(loop.body);
      if (flow == Flow::kReturn) return flow;
      if (flow == Flow::kYield) return suspend(std::move(level));
    }
    level.value = {};
    check_loop_variables(*loop.target, loop.iterable->range);
    if (flow == Flow::kBreak) return Flow::kNormal;
  }
  return leave(execute(loop.orelse), kElse);
}

void Frame::check_loop_variables(const ast::Expr& target, SourceRange iterable) {
  if (target.kind == ast::ExprKind::kName) {
    warn_if_write_is_unread(variable(target.as<ast::Name>()), iterable);
  } else if (target.kind == ast::ExprKind::kDisplay) {
    for (const ast::Expr* item : target.as<ast::Display>().items)
      check_loop_variables(*item, iterable);
  }
}

Flow Frame::execute_try(const ast::Try& statement) {
  renew_memory_reserve();
  if (statement.finalbody.empty()) return execute_with_handlers(statement);
  // While `finally` runs, the level keeps how the body ended, so that it survives a `yield`:
  // `position` is kElse plus the Flow, `value` the exception and `other` the return value.
  Suspension::Level level = resume();
  if (level.position == kBody) {
    Flow flow = Flow::kNormal;
    const Ref<Exception> raised = attempt([&] { flow = execute_with_handlers(statement); });
    if (flow == Flow::kYield) return suspend({kBody}, /*has_cleanup=*/true);
    level = {kElse + static_cast<size_t>(flow), raised ? Value(raised) : Value(),
             std::move(result_)};
  }
  const Ref<Exception> pending(level.value.try_as<Exception>());
  const auto handling = start_handling(machine_, pending ? pending : machine_.handled_exception);
  Flow jump = Flow::kNormal;
  const Ref<Exception> later = attempt([&] { jump = execute(statement.finalbody); });
  if (is_uncatchable(pending)) throw Raised(pending);
  if (later) throw Raised(chained(later, pending));
  if (jump == Flow::kYield) return suspend(std::move(level), /*has_cleanup=*/true);
  // A jump out of `finally` discards the pending exception or return value.
  if (jump != Flow::kNormal) return jump;
  if (pending) throw Raised(pending);
  result_ = std::move(level.other);
  return static_cast<Flow>(level.position - kElse);
}

Flow Frame::execute_with_handlers(const ast::Try& statement) {
  if (statement.handlers.empty()) return execute(statement.body);
  const Suspension::Level level = resume();
  if (level.position >= kFirstHandler)
    return execute_handler(statement, level.position - kFirstHandler,
                           Ref(&level.value.as<Exception>()));
  Flow flow = Flow::kNormal;
  const Ref<Exception> exception =
      level.position == kBody ? attempt([&] { flow = execute(statement.body); }) : Ref<Exception>();
  if (flow == Flow::kYield) return suspend({kBody}, /*has_cleanup=*/true);
  if (!exception) return flow == Flow::kNormal ? leave(execute(statement.orelse), kElse) : flow;
  if (is_uncatchable(exception)) throw Raised(exception);
  for (size_t i = 0; i < statement.handlers.size(); ++i) {
    if (handles(statement.handlers[i], *exception)) return execute_handler(statement, i, exception);
  }
  throw Raised(exception);
}

Flow Frame::execute_handler(const ast::Try& statement, size_t position,
                            const Ref<Exception>& exception) {
  const ast::Try::Handler& handler = statement.handlers[position];
  const auto handling = start_handling(machine_, exception);
  if (handler.name != nullptr && !is_resuming_) variable(*handler.name) = exception;
  Flow flow = Flow::kNormal;
  const Ref<Exception> later = attempt([&] { flow = execute(handler.body); });
  if (flow == Flow::kYield) return suspend({kFirstHandler + position, exception});
  if (handler.name != nullptr) variable(*handler.name) = {};
  if (later) throw Raised(chained(later, exception));
  return flow;
}

bool Frame::handles(const ast::Try::Handler& handler, const Exception& exception) {
  if (handler.classes == nullptr) return true;
  const Value classes = evaluate(*handler.classes);
  site = handler.classes->range;
  bool matches = false;
  for (const Value& candidate :
       classes.is(Kind::kTuple) ? classes.as<Tuple>().items() : std::span(&classes, 1)) {
    const Type* type = as_exception_class(candidate);
    if (type == nullptr) {
      throw TypeError("'except' needs an exception class or a tuple of them, not {}",
                      repr(candidate));
    }
    matches = matches || exception.type().derives_from(*type);
  }
  return matches;
}

Flow Frame::execute_with(const ast::With& statement) {
  std::vector<Value> entered = is_resuming_ ? collect(resume().value) : std::vector<Value>();
  Flow flow = Flow::kNormal;
  Ref<Exception> pending = attempt([&] {
    for (const auto& item : std::span(statement.items).subspan(entered.size())) {
      Value manager = evaluate(*item.manager);
      site = item.manager->range;
      Value value = type_of(manager).enter(manager);
      entered.push_back(std::move(manager));
      if (item.target != nullptr) assign(*item.target, std::move(value), item.target->range);
    }
    flow = execute(statement.body);
  });
  if (flow == Flow::kYield)
    return suspend({kBody, make_tuple(std::move(entered))}, /*has_cleanup=*/true);
  for (; !entered.empty(); entered.pop_back()) {
    site = statement.items[entered.size() - 1].manager->range;
    const auto handling = start_handling(machine_, pending ? pending : machine_.handled_exception);
    bool swallows = false;
    const Ref<Exception> later =
        attempt([&] { swallows = type_of(entered.back()).exit(entered.back(), pending.get()); });
    if (is_uncatchable(pending) || !(later || swallows)) continue;
    pending = later ? chained(later, pending) : later;
    flow = Flow::kNormal;
  }
  if (pending) throw Raised(pending);
  return flow;
}

Flow Frame::execute_yield(const ast::Yield& statement) {
  Value source = resume().value;  // The iterator of `yield from`.
  Value received = Value::none();
  Ref<Exception> thrown;
  if (std::exchange(is_resuming_, false)) {
    received = std::move(suspension_->sent);
    thrown = std::exchange(suspension_->thrown, {});
  } else if (statement.delegates) {
    source = evaluate_iterator(*statement.value);
  } else {
    result_ = evaluate_or_none(statement.value);
    return suspend({});
  }
  site = statement.range;
  if (statement.delegates) {
    result_ = delegate_to(source.as<Iterator>(), received, thrown);
    if (result_.present()) return suspend({kBody, std::move(source)});
    received = source.as<Iterator>().take_result();
  } else if (thrown) {
    throw Raised(std::move(thrown));
  }
  for (const ast::Expr* target : statement.targets)
    assign(*target, Value(received), statement.range);
  return Flow::kNormal;
}

// A class stands for an instance without arguments.
Ref<Exception> Frame::to_exception(const ast::Expr& expression) {
  Value value = evaluate(expression);
  site = expression.range;
  if (const Type* type = as_exception_class(value)) value = type->call({});
  if (value.is_none()) return {};
  if (auto* exception = value.try_as<Exception>()) return Ref(exception);
  throw TypeError(
      "'raise' needs an exception, not '{}'\nhelp: for a message, write raise "
      "RuntimeError(message)",
      type_name(value));
}

void Frame::execute_raise(const ast::Raise& statement) {
  if (statement.exception == nullptr) {
    if (machine_.handled_exception) throw Raised(machine_.handled_exception);
    site = statement.range;
    throw RuntimeError("a bare 'raise' needs an exception that is being handled");
  }
  Ref<Exception> exception = to_exception(*statement.exception);
  if (!exception) throw TypeError("'raise' needs an exception, not None");
  if (statement.cause != nullptr) {
    const Ref<Exception> cause = to_exception(*statement.cause);
    exception->cause = cause ? Value(cause) : Value::none();
  }
  site = statement.range;
  throw Raised(std::move(exception));
}

void Frame::execute_assert(const ast::Assert& statement) {
  if (test(*statement.condition)) return;
  std::vector<Value> arguments;
  if (statement.message != nullptr) arguments.push_back(evaluate(*statement.message));
  site = statement.condition->range;
  throw_exception(kAssertionError, std::move(arguments));
}

}  // namespace tsh::interp

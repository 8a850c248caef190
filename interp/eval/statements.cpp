// Control flow, exceptions and imports.

#include "interp/eval/frame.h"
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

// Null unless `value` is an exception class.
const Type* as_exception_class(const Value& value) {
  const Type* type = value.try_as<Type>();
  return type != nullptr && type->derives_from(exception_type(kBaseException)) ? type : nullptr;
}

// A class stands for an instance without arguments.
Ref<Exception> to_exception(const Value& value, SourceRange site) {
  context.site = site;
  const Type* type = as_exception_class(value);
  const Value instance = type == nullptr ? value : type->call({});
  if (auto* exception = instance.try_as<Exception>()) return Ref(exception);
  throw TypeError(
      "'raise' needs an exception, not '{}'\nhelp: for a message, write raise "
      "RuntimeError(message)",
      type_name(value));
}

// Makes `exception` the one that a bare `raise` raises, until the result is dropped.
auto start_handling(Machine& machine, Ref<Exception> exception) {
  return ScopeExit(
      [&machine, outer = std::exchange(machine.handled_exception, std::move(exception))] {
        machine.handled_exception = outer;
      });
}

// Python's own class for a name that a module lacks is ImportError.
Value import_member(const Value& module, Symbol name) {
  try {
    return get_attribute(module, name);
  } catch (const AttributeError& error) {
    throw ImportError("{}", error.what());
  } catch (const MissingFeature<kAttributeError>& error) {
    throw MissingFeature<kImportError>("{}", error.what());
  }
}

// A MissingFeature must end the script: no `except` catches it, and neither a jump out of `finally`
// nor a later exception replaces it.
bool is_uncatchable(const Ref<Exception>& exception) {
  return exception && is_missing_feature(exception->error_class);
}

}  // namespace

Value Frame::run_function_body(const ast::Block& body) {
  return execute(body) == Flow::kReturn ? std::move(result_) : Value::none();
}

Flow Frame::execute(const ast::Block& block) {
  for (const ast::Stmt* statement : block) {
    if (const Flow flow = execute(*statement); flow != Flow::kNormal) return flow;
  }
  return Flow::kNormal;
}

Value Frame::execute_expression(const ast::Expression& statement, bool shown) {
  Value value = evaluate(*statement.value);
  if (value.is(Kind::kTensor) && value.counted()->use_count() == 1) {
    context.site = statement.range;
    warn_if_written_and_dropped(value, shown);
  }
  return value;
}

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
    case StmtKind::kReturn:
      result_ = evaluate_or_none(statement.as<ast::Return>().value);
      return Flow::kReturn;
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
  for (const auto& [condition, body] : statement.branches) {
    if (test(*condition)) return execute(body);
  }
  return execute(statement.orelse);
}

Flow Frame::execute_while(const ast::While& loop) {
  while (test(*loop.condition)) {
    context.site = loop.condition->range;
    kernels::throw_if_interrupted();
    const Flow flow = execute(loop.body);
    if (flow == Flow::kBreak) return Flow::kNormal;
    if (flow == Flow::kReturn) return flow;
  }
  return execute(loop.orelse);
}

Flow Frame::execute_for(const ast::For& loop) {
  bool broke = false;
  for (const Ref<Iterator> iterator = evaluate_iterator(*loop.iterable); !broke;) {
    context.site = loop.iterable->range;
    kernels::throw_if_interrupted();
    Value item = iterator->next();
    if (!item.present()) break;
    assign(*loop.target, std::move(item), loop.target->range);
    const Flow flow = execute(loop.body);
    if (flow == Flow::kReturn) return flow;
    broke = flow == Flow::kBreak;
  }
  check_loop_variables(*loop.target, loop.iterable->range);
  return broke ? Flow::kNormal : execute(loop.orelse);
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
  Flow flow = Flow::kNormal;
  const Ref<Exception> pending = attempt([&] { flow = execute_with_handlers(statement); });
  Value pending_result = std::move(result_);
  const auto handling = start_handling(machine_, pending ? pending : machine_.handled_exception);
  if (is_uncatchable(pending)) {
    attempt([&] { execute(statement.finalbody); });
    throw Raised(pending);
  }
  // A jump out of `finally` discards the pending exception or return value.
  if (const Flow jump = execute(statement.finalbody); jump != Flow::kNormal) return jump;
  if (pending) throw Raised(pending);
  result_ = std::move(pending_result);
  return flow;
}

Flow Frame::execute_with_handlers(const ast::Try& statement) {
  if (statement.handlers.empty()) return execute(statement.body);
  Flow flow = Flow::kNormal;
  const Ref<Exception> exception = attempt([&] { flow = execute(statement.body); });
  if (!exception) return flow == Flow::kNormal ? execute(statement.orelse) : flow;
  if (is_uncatchable(exception)) throw Raised(exception);

  const auto handling = start_handling(machine_, exception);
  for (const auto& handler : statement.handlers) {
    if (!handles(handler, *exception)) continue;
    if (handler.name == nullptr) return execute(handler.body);
    variable(*handler.name) = exception;
    const ScopeExit unbind([&] { variable(*handler.name) = {}; });
    return execute(handler.body);
  }
  throw Raised(exception);
}

bool Frame::handles(const ast::Try::Handler& handler, const Exception& exception) {
  if (handler.classes == nullptr) return true;
  const Value classes = evaluate(*handler.classes);
  context.site = handler.classes->range;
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
  const ValueWindow managers(machine_.values, statement.items.size());
  size_t entered = 0;
  Flow flow = Flow::kNormal;
  Ref<Exception> pending = attempt([&] {
    for (const auto& item : statement.items) {
      const Value& manager = managers[entered] = evaluate(*item.manager);
      context.site = item.manager->range;
      Value value = type_of(manager).enter(manager);
      ++entered;
      if (item.target != nullptr) assign(*item.target, std::move(value), item.target->range);
    }
    flow = execute(statement.body);
  });
  while (entered > 0) {
    const Value manager = std::move(managers[--entered]);
    context.site = statement.items[entered].manager->range;
    const Ref<Exception> later = attempt([&] { type_of(manager).exit(manager); });
    if (later && !is_uncatchable(pending)) pending = later;
  }
  if (pending) throw Raised(pending);
  return flow;
}

void Frame::execute_raise(const ast::Raise& statement) {
  if (statement.exception == nullptr) {
    if (machine_.handled_exception) throw Raised(machine_.handled_exception);
    context.site = statement.range;
    throw RuntimeError("a bare 'raise' needs an exception that is being handled");
  }
  Ref<Exception> exception =
      to_exception(evaluate(*statement.exception), statement.exception->range);
  if (statement.cause != nullptr) {
    const Value cause = evaluate(*statement.cause);
    exception->cause = cause.is_none() ? cause : to_exception(cause, statement.cause->range);
  }
  context.site = statement.range;
  throw Raised(std::move(exception));
}

void Frame::execute_assert(const ast::Assert& statement) {
  if (test(*statement.condition)) return;
  std::vector<Value> arguments;
  if (statement.message != nullptr) arguments.push_back(evaluate(*statement.message));
  context.site = statement.condition->range;
  throw_exception(kAssertionError, std::move(arguments));
}

void Frame::execute_import(const ast::Import::Item& item) {
  using Binds = ast::Import::Binds;
  context.site = item.module_range;
  Value value = machine_.environment.import_module(item.module);
  if (item.binds == Binds::kAllMembers) {
    for (const std::string_view name : attribute_names(value)) {
      if (name.starts_with('_')) continue;
      machine_.globals.set(Symbol(name), get_attribute(value, Symbol(name)));
    }
    return;
  }
  if (item.binds == Binds::kPackage) {
    value = machine_.environment.import_module(item.target->symbol.text());
  } else if (item.binds == Binds::kMember) {
    context.site = item.member_range;
    value = import_member(value, item.member);
  }
  variable(*item.target) = std::move(value);
}

}  // namespace tsh::interp

// Assignment, unpacking and `del`.

#include <algorithm>

#include "interp/eval/arithmetic.h"
#include "interp/eval/frame.h"
#include "interp/eval/subscription.h"
#include "interp/values/classes/class.h"
#include "interp/values/dict.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

using ast::ExprKind;

// Null unless `expression` is a tuple or a list without `*`.
const ast::Display* as_plain_sequence(const ast::Expr& expression) {
  if (expression.kind != ExprKind::kDisplay) return nullptr;
  const auto& display = expression.as<ast::Display>();
  return display.container == ast::Container::kSet || display.first_star ? nullptr : &display;
}

// Whether evaluating it runs no call, and so can be done twice. Null stands for an omitted part.
bool is_pure(const ast::Expr* expression) {
  if (expression == nullptr) return true;
  switch (expression->kind) {
    case ExprKind::kLiteral:
    case ExprKind::kName:
      return true;
    case ExprKind::kUnary:
      return is_pure(expression->as<ast::Unary>().operand);
    case ExprKind::kDisplay:
      return std::ranges::all_of(expression->as<ast::Display>().items, is_pure);
    case ExprKind::kSlice: {
      const auto& slice = expression->as<ast::Slice>();
      return is_pure(slice.start) && is_pure(slice.stop) && is_pure(slice.step);
    }
    case ExprKind::kArithmetic: {
      const auto& chain = expression->as<ast::Arithmetic>();
      return is_pure(chain.first) &&
             std::ranges::all_of(chain.steps, is_pure, &ast::Arithmetic::Step::operand);
    }
    case ExprKind::kPostfix: {
      const auto& chain = expression->as<ast::Postfix>();
      return is_pure(chain.first) &&
             std::ranges::all_of(chain.suffixes, [](const ast::Suffix& suffix) {
               return suffix.kind == ast::Suffix::Kind::kSubscript && is_pure(suffix.index);
             });
    }
    default:
      return false;
  }
}

// Reads at most one item too many, so an endless iterator is an error and not a hang.
void unpack_exactly(const Value& iterable, std::span<Value> values) {
  if (const auto items = sequence_items(iterable);
      items && items->size() == values.size() && !is_class_instance(iterable)) {
    std::ranges::copy(*items, values.begin());
    return;
  }
  const Ref<Iterator> iterator = iterate(iterable);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = iterator->next();
    if (!values[i].present()) {
      throw ValueError("not enough values to unpack (expected {}, got {})", values.size(), i);
    }
  }
  if (iterator->next().present()) {
    throw ValueError("too many values to unpack (expected {})", values.size());
  }
}

void unpack_around_star(const Value& iterable, size_t star, std::span<Value> values) {
  std::vector<Value> items = collect(iterable);
  if (items.size() < values.size() - 1) {
    throw ValueError("not enough values to unpack (expected at least {}, got {})",
                     values.size() - 1, items.size());
  }
  for (size_t i = values.size() - 1; i > star; --i) {
    values[i] = std::move(items.back());
    items.pop_back();
  }
  const auto rest = items.begin() + static_cast<ptrdiff_t>(star);
  std::move(items.begin(), rest, values.begin());
  items.erase(items.begin(), rest);
  values[star] = make_list(std::move(items));
}

IndexedUpdate parts_of_update(const ast::AugmentedAssign& statement) {
  const auto& target = statement.target->as<ast::Postfix>();
  const size_t count = target.suffixes.size();
  return {count > 1 ? target.suffixes[count - 2].range : target.first->range,
          target.suffixes.back().index->range, statement.value->range,
          statement.op == BinaryOp::kSubtract};
}

}  // namespace

[[gnu::always_inline]] inline Value Frame::evaluate_written_owner(const ast::Postfix& target,
                                                                  SourceRange range) {
  Value owner = evaluate_owner(target);
  if (owner.is(Kind::kTensor) && owner.counted()->use_count() == 1) {
    site = range;
    warn_if_assigning_to_copy(owner);
  } else if (owner.is(Kind::kOther) && owner.counted()->use_count() == 1) {
    site = range;
    warn_if_assigning_to_copied_array(owner);
  }
  return owner;
}

void Frame::execute_assign(const ast::Assign& statement) {
  const ast::Expr& last = *statement.targets.back();
  if (last.kind == ExprKind::kDisplay && try_parallel_assign(statement)) return;
  Value value = evaluate(*statement.value);
  for (size_t i = 0; i + 1 < statement.targets.size(); ++i) {
    assign(*statement.targets[i], Value(value), statement.range);
  }
  assign(last, std::move(value), statement.range);
}

// `a, b = c, d` needs no tuple.
bool Frame::try_parallel_assign(const ast::Assign& statement) {
  const ast::Display* targets = as_plain_sequence(*statement.targets.front());
  const ast::Display* sources = as_plain_sequence(*statement.value);
  if (statement.targets.size() > 1 || targets == nullptr || sources == nullptr ||
      targets->items.size() != sources->items.size()) {
    return false;
  }
  const ValueWindow values(machine_.values, sources->items.size());
  for (size_t i = 0; i < sources->items.size(); ++i) values[i] = evaluate(*sources->items[i]);
  assign_each(*targets, values.items(), statement.range);
  return true;
}

// Every tuple assignment ends here, with all its values evaluated and none yet stored.
void Frame::assign_each(const ast::Display& targets, std::span<Value> values, SourceRange range) {
  if (values.size() > 2) check_swaps_ahead(targets, values, range);
  for (size_t i = 0; i < values.size(); ++i) {
    const ast::Expr* target = targets.items[i];
    if (target->kind == ExprKind::kStarred) target = target->as<ast::Starred>().operand;
    if (target->kind == ExprKind::kName) {
      assign(*target, std::move(values[i]), range);
    } else {
      assign_compound(*target, std::move(values[i]), range, values.subspan(i + 1));
    }
  }
}

// Each store of a tuple assignment is checked for warning[swap] just before it runs. This also
// checks them all in advance, so that one warning names every overwritten value and --strict
// refuses before the first store. It stops at a target that cannot safely be evaluated twice.
void Frame::check_swaps_ahead(const ast::Display& targets, std::span<const Value> values,
                              SourceRange range) {
  if (std::ranges::none_of(values, [](const Value& value) { return value.is(Kind::kTensor); }))
    return;
  std::vector<Value> spoiled;
  for (size_t i = 0; i + 1 < values.size(); ++i) {
    if (targets.items[i]->kind != ExprKind::kPostfix || !is_pure(targets.items[i])) break;
    const auto& target = targets.items[i]->as<ast::Postfix>();
    Value owner;
    if (attempt([&] { owner = evaluate_owner(target); }) || !owner.is(Kind::kTensor)) break;
    std::ranges::move(Subscription(*this, owner, target.suffixes.back())
                          .spoiled_by(values[i], values.subspan(i + 1), range),
                      std::back_inserter(spoiled));
  }
  site = range;
  warn_of_swap(spoiled);
}

[[gnu::noinline]] void Frame::unpack_into(const ast::Display& targets, Value iterable,
                                          SourceRange range) {
  const ValueWindow values(machine_.values, targets.items.size());
  site = range;
  if (targets.first_star) {
    unpack_around_star(iterable, *targets.first_star, values.items());
  } else {
    unpack_exactly(iterable, values.items());
  }
  iterable = {};
  assign_each(targets, values.items(), range);
}

void Frame::assign_compound(const ast::Expr& target, Value value, SourceRange range,
                            std::span<const Value> pending) {
  if (target.kind == ExprKind::kDisplay)
    return unpack_into(target.as<ast::Display>(), std::move(value), range);
  const Value owner = evaluate_written_owner(target.as<ast::Postfix>(), range);
  const ast::Suffix& suffix = target.as<ast::Postfix>().suffixes.back();
  if (suffix.kind == ast::Suffix::Kind::kSubscript) {
    const Subscription item(*this, owner, suffix);
    if (!pending.empty()) warn_of_swap(item.spoiled_by(value, pending, range));
    return item.set(value, range);
  }
  site = range;
  set_attribute(owner, suffix.name, value);
}

void Frame::execute_augmented_assign(const ast::AugmentedAssign& statement) {
  const auto updated = [&](Value current) {
    const Value operand = evaluate(*statement.value);
    if (try_arithmetic(statement.op, current, operand)) return current;
    site = statement.range;
    return binary_in_place(statement.op, current, operand);
  };
  if (statement.target->kind == ExprKind::kName) {
    return assign(*statement.target, updated(evaluate(*statement.target)), statement.range);
  }
  const Value owner = evaluate_written_owner(statement.target->as<ast::Postfix>(), statement.range);
  const ast::Suffix& suffix = statement.target->as<ast::Postfix>().suffixes.back();
  if (suffix.kind == ast::Suffix::Kind::kSubscript) {
    const Subscription item(*this, owner, suffix);
    Value current = item.get(suffix.range);
    if (statement.op == BinaryOp::kAdd || statement.op == BinaryOp::kSubtract) {
      site = statement.range;
      item.check_for_repeats(current, parts_of_update(statement));
    }
    return item.set(updated(std::move(current)), statement.range);
  }
  const Value result = updated(evaluate_attribute(owner, suffix));
  site = statement.range;
  set_attribute(owner, suffix.name, result);
}

void Frame::execute_delete(const ast::Expr& target, SourceRange range) {
  if (target.kind == ExprKind::kDisplay) {
    for (const ast::Expr* item : target.as<ast::Display>().items) execute_delete(*item, range);
    return;
  }
  if (target.kind == ExprKind::kName) {
    const auto& name = target.as<ast::Name>();
    const bool was_deferred = name.storage == ast::Name::Storage::kGlobal &&
                              std::exchange(globals_[name.slot].import, nullptr) != nullptr;
    if (!std::exchange(variable(name), {}).present() && !was_deferred) fail_unbound(name);
    return;
  }
  const Value owner = evaluate_owner(target.as<ast::Postfix>());
  const ast::Suffix& suffix = target.as<ast::Postfix>().suffixes.back();
  const Value key = evaluate_or_none(suffix.index);
  site = range;
  if (suffix.kind == ast::Suffix::Kind::kSubscript) return delete_item(owner, key);
  delete_attribute(owner, suffix.name);
}

}  // namespace tsh::interp

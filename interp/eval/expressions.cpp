
#include <algorithm>

#include "interp/eval/arithmetic.h"
#include "interp/eval/frame.h"
#include "interp/eval/function.h"
#include "interp/eval/generator.h"
#include "interp/eval/scope_exit.h"
#include "interp/values/dict.h"
#include "interp/values/dict_type.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

using ast::Container;
using ast::ExprKind;

bool is_captured(const ast::FrameLayout& layout, const ast::Name& name) {
  return name.storage == ast::Name::Storage::kCell &&
         std::ranges::any_of(layout.captures,
                             [&](const auto& capture) { return capture.slot == name.slot; });
}

}  // namespace

const Value& Frame::cell_in(uint32_t slot) {
  if (!slots_[slot].present()) slots_[slot] = make_ref<Cell>(Value());
  return slots_[slot];
}

Value Frame::load_unbound(const ast::Name& name) {
  if (name.storage == ast::Name::Storage::kGlobal) {
    const Globals::Entry& entry = globals_[name.slot];
    if (entry.builtin.present() && entry.import == nullptr) return entry.builtin;
  }
  return look_up_unbound(name);
}

[[gnu::noinline]] Value Frame::look_up_unbound(const ast::Name& name) {
  if (name.storage != ast::Name::Storage::kGlobal &&
      (!layout_.is_class || is_captured(layout_, name))) {
    // If the variable's import failed and was deferred, repeating the import raises that error.
    site = name.range;
    for (const ast::ImportItem* item : layout_.imports) {
      if (item->target->slot == name.slot) perform_import(machine_, *item);
    }
    fail_unbound(name);
  }
  // In a class, a member that is not yet set does not hide the global.
  site = name.range;
  if (Value global = machine_.modules[layout_.module]->global(name.symbol); global.present())
    return global;
  Value builtin = machine_.environment.find_builtin(name.symbol);
  if (!builtin.present()) fail_unbound(name);
  if (name.storage == ast::Name::Storage::kGlobal) globals_[name.slot].builtin = builtin;
  return builtin;
}

void Frame::fail_unbound(const ast::Name& name) {
  site = name.range;
  const std::string_view text = name.symbol.text();
  if (is_captured(layout_, name))
    throw NameError("'{}' has no value now in the enclosing function", text);
  if (name.storage != ast::Name::Storage::kGlobal && !layout_.is_class) {
    throw UnboundLocalError(
        "local variable '{0}' has no value here\nassigning to it anywhere in a function makes it "
        "local\nhelp: to use an outer '{0}', declare it 'global' or 'nonlocal'",
        text);
  }
  if (const std::string why = machine_.environment.why_left_out(name.symbol); !why.empty()) {
    throw MissingFeature<kNameError>("name '{}' is not defined\n{}", text, why);
  }
  if (const std::string why = machine_.environment.explain_missing(name.symbol); !why.empty()) {
    throw NameError("name '{}' is not defined\n{}", text, why);
  }
  std::vector<std::string_view> known = machine_.environment.builtin_names();
  for (size_t slot = 0; slot < layout_.slot_names.size(); ++slot) {
    if (slots_[slot].present()) known.push_back(layout_.slot_names[slot].text());
  }
  for (const Globals::Entry& global : globals_.entries()) {
    if (global.value.present() || global.import != nullptr) known.push_back(global.name.text());
  }
  throw NameError("name '{}' is not defined{}", text, suggest(text, known));
}

Value Frame::evaluate_compound(const ast::Expr& expression) {
  machine_.check_stack();
  switch (expression.kind) {
    case ExprKind::kComparison:
      return evaluate_comparison(expression.as<ast::Comparison>());
    case ExprKind::kLogical:
      return evaluate_logical(expression.as<ast::Logical>());
    case ExprKind::kUnary:
      return evaluate_unary(expression.as<ast::Unary>());
    case ExprKind::kNot:
      return Value::boolean(!test(*expression.as<ast::Not>().operand));
    case ExprKind::kConditional: {
      const auto& choice = expression.as<ast::Conditional>();
      return evaluate(test(*choice.condition) ? *choice.if_true : *choice.if_false);
    }
    case ExprKind::kFormattedString:
      return evaluate_string(expression.as<ast::FormattedString>());
    case ExprKind::kDisplay:
      return evaluate_display(expression.as<ast::Display>());
    case ExprKind::kDictDisplay:
      return evaluate_dict(expression.as<ast::DictDisplay>());
    case ExprKind::kComprehension:
      return evaluate_comprehension(expression.as<ast::Comprehension>());
    case ExprKind::kGenerator:
      return make_generator(expression.as<ast::Generator>(), *this);
    case ExprKind::kSlice:
      return evaluate_slice(expression.as<ast::Slice>());
    case ExprKind::kFunction:
      return make_ref<Function>(expression.as<ast::Function>(), *this);
    case ExprKind::kClass:
      return evaluate_class(expression.as<ast::Class>());
    case ExprKind::kNamed: {
      const auto& named = expression.as<ast::Named>();
      return variable(*named.target) = evaluate(*named.value);
    }
    case ExprKind::kOversizedInteger:
      site = expression.range;
      refuse_wide_int("this integer");
    case ExprKind::kLiteral:
    case ExprKind::kName:
    case ExprKind::kPostfix:
    case ExprKind::kArithmetic:
    case ExprKind::kStarred:
      break;  // `evaluate` and `append_items` deal with these.
  }
  __builtin_unreachable();
}

bool Frame::test(const ast::Expr& condition) {
  return is_true(evaluate(condition), condition.range);
}

Ref<Iterator> Frame::evaluate_iterator(const ast::Expr& iterable) {
  const Value value = evaluate(iterable);
  site = iterable.range;
  return iterate(value);
}

Value Frame::evaluate_string(const ast::FormattedString& string) {
  std::string text;
  for (const auto& field : string.fields) {
    text += field.text_before;
    Value value = evaluate(*field.value);
    site = field.value->range;
    if (field.conversion != '\0') value = make_str(apply_conversion(value, field.conversion));
    const Value spec = field.spec == nullptr ? Value() : evaluate(*field.spec);
    site = {field.value->range.begin, (spec.present() ? field.spec : field.value)->range.end};
    text += format_value(value, spec.present() ? spec.as<Str>().text() : std::string_view());
  }
  text += string.text_after;
  return make_str(std::move(text));
}

void Frame::append_items(std::span<ast::Expr* const> expressions, std::vector<Value>& items) {
  items.reserve(items.size() + expressions.size());
  for (const ast::Expr* expression : expressions) {
    if (expression->kind != ExprKind::kStarred) {
      items.push_back(evaluate(*expression));
      continue;
    }
    const Value iterable = evaluate(*expression->as<ast::Starred>().operand);
    site = expression->range;
    for (Value& item : collect(iterable)) items.push_back(std::move(item));
  }
}

Value Frame::evaluate_display(const ast::Display& display) {
  if (display.container == Container::kTuple && !display.first_star) {
    return interp::make_tuple(display.items.size(),
                              [&](size_t i) { return evaluate(*display.items[i]); });
  }
  std::vector<Value> items;
  append_items(display.items, items);
  if (display.container == Container::kTuple) return make_tuple(std::move(items));
  if (display.container == Container::kList) return make_list(std::move(items));
  site = display.range;
  Ref<Set> set = make_ref<Set>();
  for (const Value& item : items) set->add(item);
  return set;
}

std::vector<std::pair<Value, Value>> Frame::evaluate_mapping(const ast::Expr& expression) {
  const Value mapping = evaluate(expression);
  site = expression.range;
  auto items = mapping_items(mapping);
  if (!items) throw TypeError("'**' needs a dict, not '{}'", type_name(mapping));
  return *std::move(items);
}

Value Frame::evaluate_dict(const ast::DictDisplay& display) {
  Ref<Dict> dict = make_ref<Dict>();
  for (const auto& entry : display.entries) {
    if (entry.key != nullptr) {
      evaluate_entry(*entry.key, *entry.value, *dict);
    } else {
      for (auto& [key, item] : evaluate_mapping(*entry.value)) dict->set(key, std::move(item));
    }
  }
  return dict;
}

void Frame::evaluate_entry(const ast::Expr& key, const ast::Expr& item, Dict& into) {
  const Value key_value = evaluate(key);
  Value item_value = evaluate(item);
  site = key.range;
  into.set(key_value, std::move(item_value));
}

Value Frame::evaluate_comprehension(const ast::Comprehension& comprehension) {
  // Unbinding the variables frees their last values, and gives the next run's closures fresh cells.
  const ScopeExit unbind([&] {
    for (const uint32_t slot : comprehension.slots) slots_[slot] = {};
  });
  const ast::Expr& element = *comprehension.element;
  ClauseLoops loops(comprehension.clauses,
                    evaluate_iterator(*comprehension.clauses.front().iterable));
  if (comprehension.container == Container::kList) {
    std::vector<Value> items;
    while (loops.advance(*this)) {
      check_item_count(items.size() + 1);
      items.push_back(evaluate(element));
    }
    return make_list(std::move(items));
  }
  if (comprehension.container == Container::kDict) {
    Ref<Dict> dict = make_ref<Dict>();
    while (loops.advance(*this)) evaluate_entry(*comprehension.key, element, *dict);
    return dict;
  }
  Ref<Set> set = make_ref<Set>();
  while (loops.advance(*this)) {
    const Value item = evaluate(element);
    site = element.range;
    set->add(item);
  }
  return set;
}

Value Frame::evaluate_or_none(const ast::Expr* expression) {
  return expression == nullptr ? Value::none() : evaluate(*expression);
}

Value Frame::evaluate_slice(const ast::Slice& slice) {
  Value start = evaluate_or_none(slice.start);
  Value stop = evaluate_or_none(slice.stop);
  return make_ref<Slice>(std::move(start), std::move(stop), evaluate_or_none(slice.step));
}

Value Frame::evaluate_unary(const ast::Unary& operation) {
  const Value operand = evaluate(*operation.operand);
  site = operation.range;
  return unary(operation.op, operand);
}

Value Frame::evaluate_arithmetic(const ast::Arithmetic& chain) {
  machine_.check_stack();
  Value result = evaluate(*chain.first);
  for (const auto& step : chain.steps) {
    const Value right = evaluate(*step.operand);
    if (try_arithmetic(step.op, result, right)) continue;
    site = step.range;
    result = binary(step.op, result, right);
  }
  return result;
}

Value Frame::evaluate_logical(const ast::Logical& chain) {
  for (const ast::Expr* operand : std::span(chain.operands).first(chain.operands.size() - 1)) {
    Value value = evaluate(*operand);
    if (is_true(value, operand->range) == chain.is_or) return value;
  }
  return evaluate(*chain.operands.back());
}

Value Frame::evaluate_comparison(const ast::Comparison& chain) {
  Value left = evaluate(*chain.first);
  for (auto step = chain.steps.begin();; ++step) {
    Value right = evaluate(*step->operand);
    Value result = apply(*step, left, right);
    if (step + 1 == chain.steps.end() || !is_true(result, step->range)) return result;
    left = std::move(right);
  }
}

bool Frame::is_true(const Value& value, SourceRange range) const {
  if (value.is_integral()) return value.as_int() != 0;
  site = range;
  return truthy(value);
}

Value Frame::apply(const ast::Comparison::Step& step, const Value& left, const Value& right) const {
  using Test = ast::Comparison::Test;
  site = step.range;
  if (step.test == Test::kCompare) {
    Value result = try_comparison(step.op, left, right);
    if (!result.present()) result = compare(step.op, left, right);
    return result;
  }
  if (step.test == Test::kIs || step.test == Test::kIsNot) {
    return Value::boolean(identical(left, right) == (step.test == Test::kIs));
  }
  return Value::boolean(contains(right, left) == (step.test == Test::kIn));
}

}  // namespace tsh::interp

// Attributes, subscripts and calls.

#include <unordered_set>

#include "interp/eval/few_values.h"
#include "interp/eval/frame.h"
#include "interp/eval/function.h"
#include "interp/eval/subscription.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

// `values` holds the positional arguments and then the keywords' values.
[[gnu::always_inline]] inline Value pass_arguments(const Callable& callee, std::span<Value> values,
                                                   std::span<const Symbol> keywords) {
  const std::span<Value> positional = values.first(values.size() - keywords.size());
  const std::span<Value> keyword_values = values.last(keywords.size());
  if (callee.is_script_function()) {
    return static_cast<const Function&>(callee).call_consuming(
        {positional, keywords, keyword_values});
  }
  return callee.call({positional, keywords, keyword_values});
}

}  // namespace

[[gnu::always_inline]] inline Value Frame::invoke(const Callable& callee, std::span<Value> values,
                                                  const ast::Suffix& suffix) {
  site = suffix.range;
  machine_.reach_safe_point();
  machine_.latest_call = &suffix;
  return pass_arguments(callee, values, suffix.keywords);
}

// `receiver` is absent unless `callee` is a method.
[[gnu::always_inline]] inline Value Frame::call_with(const Callable& callee, Value&& receiver,
                                                     const ast::Suffix& suffix) {
  if (suffix.has_unpacking || suffix.arguments.size() >= FewValues::kCapacity) [[unlikely]]
    return call_with_many(callee, std::move(receiver), suffix);
  FewValues values;
  if (receiver.present()) values.emplace_back([&] { return std::move(receiver); });
  for (const ast::Expr* argument : suffix.arguments)
    values.emplace_back([&] { return evaluate(*argument); });
  return invoke(callee, values.items(), suffix);
}

[[gnu::always_inline]] inline Value Frame::evaluate_suffix(Value&& operand,
                                                           const ast::Suffix& suffix) {
  using enum ast::Suffix::Kind;
  if (suffix.kind == kSubscript) return evaluate_subscript(operand, suffix);
  if (suffix.kind == kAttribute) return evaluate_attribute(operand, suffix);
  if (suffix.kind == kCall) return evaluate_call(operand, suffix);
  const Callable* method = type_of(operand).find_method(suffix.name);
  if (method == nullptr) return evaluate_call(evaluate_attribute(operand, suffix), suffix);
  return call_with(*method, std::move(operand), suffix);
}

[[gnu::flatten, gnu::noinline]] Value Frame::evaluate_postfix(const ast::Postfix& chain) {
  machine_.check_stack();
  return evaluate_suffix(evaluate_owner(chain), chain.suffixes.back());
}

[[gnu::flatten, gnu::noinline]] Value Frame::evaluate_all_but_last(const ast::Postfix& chain) {
  Value value = evaluate(*chain.first);
  for (const ast::Suffix* suffix = chain.suffixes.data(); suffix != &chain.suffixes.back();
       ++suffix)
    value = evaluate_suffix(std::move(value), *suffix);
  return value;
}

[[gnu::flatten, gnu::noinline]] Value Frame::evaluate_subscript(const Value& container,
                                                                const ast::Suffix& suffix) {
  if (Subscription::has_parts(container, suffix))
    return Subscription(*this, container, suffix).get(suffix.range);
  const Value key = evaluate(*suffix.index);
  site = suffix.range;
  return type_of(container).get_item(container, key);
}

// A property such as `x.T` makes a view, whose site is the whole expression. The error for a
// missing attribute points at the name alone.
[[gnu::noinline]] Value Frame::evaluate_attribute(const Value& owner, const ast::Suffix& suffix) {
  site = {suffix.range.begin, suffix.name_range.end};
  Value attribute = find_attribute(owner, suffix.name);
  if (attribute.present()) return attribute;
  site = suffix.name_range;
  refuse_attribute(owner, suffix.name);
}

[[gnu::flatten, gnu::noinline]] Value Frame::evaluate_call(const Value& callee,
                                                           const ast::Suffix& suffix) {
  if (!callee.is(Kind::kCallable)) return call_instance(callee, suffix);
  // Taking a bound method apart lets its function consume the arguments.
  const auto* bound = callee.as<Callable>().is_bound_method() ? &callee.as<BoundMethod>() : nullptr;
  return call_with((bound != nullptr ? bound->method : callee).as<Callable>(),
                   bound != nullptr ? Value(bound->receiver) : Value(), suffix);
}

[[gnu::noinline]] Value Frame::call_instance(const Value& callee, const ast::Suffix& suffix) {
  site = suffix.range;
  if (!is_callable(callee)) return call(callee, {});  // Raises the error.
  static const Value call_method = special_method(dunder().call);
  const Value own = type_of(callee).find_special(dunder().call);
  const bool is_plain = own.is(Kind::kCallable) && own.as<Callable>().is_script_function();
  return call_with((is_plain ? own : call_method).as<Callable>(), Value(callee), suffix);
}

[[gnu::noinline]] Value Frame::call_with_many(const Callable& callee, Value&& receiver,
                                              const ast::Suffix& suffix) {
  if (suffix.has_unpacking) return call_with_unpacking(callee, std::move(receiver), suffix);
  size_t next = receiver.present() ? 1 : 0;
  const ValueWindow values(machine_.values, next + suffix.arguments.size());
  if (receiver.present()) values[0].fill(std::move(receiver));
  for (const ast::Expr* argument : suffix.arguments) values[next++].fill(evaluate(*argument));
  return invoke(callee, values.items(), suffix);
}

[[gnu::noinline]] Value Frame::call_with_unpacking(const Callable& callee, Value receiver,
                                                   const ast::Suffix& suffix) {
  const size_t positional_count = suffix.arguments.size() - suffix.keywords.size();
  std::vector<Value> values;
  if (receiver.present()) values.push_back(std::move(receiver));
  append_items(std::span(suffix.arguments).first(positional_count), values);

  std::vector<Symbol> keywords;
  std::unordered_set<uint32_t> given;
  const auto add_keyword = [&](Symbol keyword, Value value) {
    if (!given.insert(keyword.id()).second) {
      site = suffix.range;
      throw TypeError("{}() got multiple values for keyword argument '{}'", callee.name(),
                      keyword.text());
    }
    keywords.push_back(keyword);
    values.push_back(std::move(value));
  };
  for (size_t i = 0; i < suffix.keywords.size(); ++i) {
    const ast::Expr& argument = *suffix.arguments[positional_count + i];
    if (suffix.keywords[i] != Symbol()) {
      add_keyword(suffix.keywords[i], evaluate(argument));
      continue;
    }
    for (auto& [key, value] : evaluate_mapping(argument)) {
      if (!key.is(Kind::kStr)) throw TypeError("keywords must be strings, not {}", repr(key));
      add_keyword(Symbol(key.as<Str>().text()), std::move(value));
    }
  }
  site = suffix.range;
  machine_.latest_call = nullptr;
  return pass_arguments(callee, values, keywords);
}

}  // namespace tsh::interp

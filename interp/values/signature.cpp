#include "interp/values/signature.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "interp/values/errors.h"
#include "interp/values/native.h"
#include "interp/values/number.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

Value parse_default(std::string_view text) {
  if (text.empty()) return {};
  if (text == "None") return Value::none();
  if (text == "True" || text == "False") return Value::boolean(text == "True");
  if (text.front() == '\'') return make_str(std::string(text.substr(1, text.size() - 2)));
  if (text.find_first_of(".e") != std::string_view::npos) return Value::real(parse_float(text));
  return Value::integer(parse_int(text, 10));
}

constexpr std::string_view kSymInt = ": SymInt";

}  // namespace

Signature::Signature(std::string_view text) {
  std::optional<size_t> star;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(", "));
    text.remove_prefix(std::min(text.size(), part.size() + 2));
    if (part == "/" || part.starts_with("**")) {
      positional_only_count = parameters.size();
      has_var_keyword = part != "/";
    } else if (part.starts_with('*')) {
      star = parameters.size();
      has_var_positional = part.size() > 1;
    } else {
      const std::string_view head = part.substr(0, part.find('='));
      const std::string_view names = head.substr(0, head.find(':'));
      const std::string_view name = names.substr(0, names.find('|'));
      const bool required = head.size() == part.size();
      add({Symbol(name), required, required ? Value() : parse_default(part.substr(head.size() + 1)),
           head.ends_with(kSymInt)});
      if (name != names) add_alias(name, names.substr(name.size() + 1));
    }
  }
  if (parameters.size() > Bound::kMaxParameters) throw std::logic_error("too many parameters");
  positional_count = star.value_or(parameters.size());
}

std::string Signature::shown(std::string_view text) {
  std::string plain(text);
  for (size_t at = 0; (at = plain.find_first_of("|:", at)) != std::string::npos;)
    plain.erase(at, plain.find_first_of("=,", at) - at);
  return plain;
}

void Signature::add(Parameter parameter) {
  if (parameter.required) required_end_ = parameters.size() + 1;
  parameters.push_back(std::move(parameter));
}

void Signature::add_alias(std::string_view name, std::string_view alias) {
  const size_t position = position_of(Symbol(name), 0);
  if (position != BindingPlan::kToRest) aliases_.emplace_back(Symbol(alias), position);
}

size_t Signature::position_of(Symbol keyword, size_t first) const {
  for (size_t i = first; i < parameters.size(); ++i) {
    if (parameters[i].name == keyword) return i;
  }
  const auto alias = std::ranges::find(aliases_, keyword, &std::pair<Symbol, size_t>::first);
  return alias != aliases_.end() ? alias->second : BindingPlan::kToRest;
}

bool Signature::is_bound(size_t parameter, const BindingPlan& plan) const {
  return parameter < std::min(plan.positional, positional_count) ||
         std::ranges::find(plan.targets, parameter) != plan.targets.end();
}

Ref<const BindingPlan> Signature::kept_plan(size_t positional,
                                            std::span<const Symbol> keywords) const {
  for (const Ref<const BindingPlan>& plan : plans_) {
    if (plan->positional == positional && std::ranges::equal(plan->keywords, keywords)) return plan;
  }
  return new_plan(positional, keywords);
}

[[gnu::noinline]] Ref<const BindingPlan> Signature::new_plan(
    size_t positional, std::span<const Symbol> keywords) const {
  constexpr size_t kMostKept = 8;
  const Ref<BindingPlan> plan = make_ref<BindingPlan>();
  plan->positional = positional;
  plan->keywords.assign(keywords.begin(), keywords.end());
  plan->fault = place_keywords(*plan);
  if (plans_.size() == kMostKept) plans_.erase(plans_.begin());
  return plans_.emplace_back(plan.get());
}

BindingPlan::Fault Signature::place_keywords(BindingPlan& plan) const {
  using enum BindingPlan::Fault;
  if (plan.positional > positional_count && !has_var_positional) return kTooMany;
  for (const Symbol keyword : plan.keywords) {
    const size_t target = position_of(keyword, positional_only_count);
    if (target == BindingPlan::kToRest ? !has_var_keyword : is_bound(target, plan))
      return target == BindingPlan::kToRest ? kUnknownKeyword : kGivenTwice;
    plan.targets.push_back(target);
  }
  for (size_t i = 0; i < required_end_; ++i) {
    if (parameters[i].required && !is_bound(i, plan)) return kMissing;
  }
  return kNone;
}

std::string Signature::describe_fault(const Callable& callee, const BindingPlan& plan,
                                      size_t receiver_count) const {
  using enum BindingPlan::Fault;
  if (plan.fault == kTooMany) {
    const size_t most = positional_count - receiver_count;
    return fmt::format("takes at most {} positional argument{}, but got {}", most,
                       most == 1 ? "" : "s", plan.positional - receiver_count);
  }
  if (plan.fault == kMissing) {
    std::vector<std::string> names;
    for (size_t i = 0; i < required_end_; ++i) {
      if (parameters[i].required && !is_bound(i, plan))
        names.push_back(quote(parameters[i].name.text()));
    }
    return fmt::format("is missing its argument{} {}", names.size() == 1 ? "" : "s",
                       fmt::join(names, ", "));
  }
  const Symbol keyword = plan.keywords[plan.targets.size()];
  const std::string name = quote(keyword.text());
  if (plan.fault == kGivenTwice) return "got two values for " + name;
  if (position_of(keyword, 0) < positional_only_count)
    return fmt::format("takes {} by position, not as a keyword", name);
  return fmt::format("has no parameter {}{}", name, suggest(keyword.text(), callee.keywords()));
}

std::vector<std::string_view> Signature::keywords(size_t receiver_count) const {
  std::vector<std::string_view> names;
  for (size_t i = std::max(positional_only_count, receiver_count); i < parameters.size(); ++i)
    names.push_back(parameters[i].name.text());
  return names;
}

}  // namespace tsh::interp

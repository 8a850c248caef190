#include "interp/library/torch/op_variant.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "interp/values/errors.h"
#include "runtime/graph/node.h"

namespace tsh::interp {
namespace {

std::string describe(const Value& value, const Implementation::Slot& slot) {
  if (const auto items = sequence_items(value); items && slot.accepts_spread != nullptr) {
    const auto odd = std::ranges::find_if_not(*items, slot.accepts_spread);
    if (odd != items->end()) {
      return fmt::format("a {} with {} at position {}", type_name(value), type_name(*odd),
                         odd - items->begin());
    }
  }
  if (slot.accepts == Parameter<Scalar>::accepts && is_tensor(value) &&
      as_tensor(value).rank() == 0)
    return "a tensor that requires grad\nno gradient could reach it here\nhelp: pass its .item(), "
           "or compute with tensors";
  return value.is_number() || value.is_none() ? repr(value) : std::string(type_name(value));
}

bool is_or_lists_placeholder(const Value& argument) {
  return std::ranges::any_of(sequence_items(argument).value_or(Argument(&argument, 1)),
                             [](const Value& item) { return type_of(item).is_opaque(); });
}

bool is_pair_of_tensors(const Value& value) {
  return Parameter<std::span<const Tensor>>::accepts(value) && sequence_items(value)->size() == 2;
}

Value noting_hidden_copy(const Implementation& implementation, const Call& call) {
  Value result = implementation.invoke(implementation.function, call);
  if (is_tensor(result)) note_if_hidden_copy(as_tensor(result));
  return result;
}

constexpr uint64_t kUncacheable = 0;

// Adds the kinds of `values` to `kinds`, four bits each. Gives kUncacheable if a parameter might
// accept one of them and not another of its kind: a tuple for its items, or a tensor that can stand
// for a number.
[[gnu::always_inline]] inline uint64_t with_kinds_of(std::span<const Value> values,
                                                     uint64_t kinds) {
  for (const Value& value : values) {
    if (value.is_object() ||
        (is_tensor(value) && static_cast<const TensorImpl*>(value.counted())->numel == 1))
      return kUncacheable;
    kinds = kinds << 4U | static_cast<uint64_t>(value.kind());
  }
  return kinds;
}

}  // namespace

// The state of matching a call's arguments with one overload.
struct OpVariant::Attempt {
  Call call{};
  bool has_options = false;  // Any of kCommonKeywords.
  const Value* out = nullptr;
  const Value* device = nullptr;
  bool requires_grad = false;

  // Null at first, so that a call that some overload accepts formats no message. If none does, the
  // call is matched again, and the overload that accepts the most arguments gives the error.
  std::string* complaint = nullptr;
  size_t accepted_count = 0;

  template <typename Complaint>
  [[gnu::noinline]] bool fail(Complaint complain) const {
    if (complaint != nullptr) *complaint = complain();
    return false;
  }

  [[gnu::always_inline]] bool check(const Implementation::Slot& slot,
                                    const Signature::Parameter& parameter, const Value& value) {
    if (!slot.accepts(value) && !accept_as_sym_int_or_fail(slot, parameter, value)) return false;
    ++accepted_count;
    return true;
  }

  [[gnu::noinline]] bool accept_as_sym_int_or_fail(const Implementation::Slot& slot,
                                                   const Signature::Parameter& parameter,
                                                   const Value& value) const {
    return (parameter.is_sym_int && Parameter<int64_t>::accepts_loosely(value)) || fail([&] {
             return fmt::format("needs {} for '{}', but got {}", slot.expected,
                                parameter.name.text(), describe(value, slot));
           });
  }

  template <typename T>
  bool check_as(const Signature::Parameter& parameter, const Value& value) {
    return check({Parameter<T>::accepts, Parameter<T>::kExpected}, parameter, value);
  }

  [[gnu::noinline]] bool take(CommonKeyword keyword, const Signature::Parameter& parameter,
                              const Value& value, int destination_count) {
    if (value.is_none()) return true;
    has_options = true;
    switch (keyword) {
      case CommonKeyword::kOutTensor:
        out = &value;
        if (destination_count == 1) return check_as<Tensor>(parameter, value);
        return check({is_pair_of_tensors, "a tuple of 2 tensors"}, parameter, value);
      case CommonKeyword::kDtype:
        call.options.dtype = find_dtype(value);
        return check_as<Dtype>(parameter, value);
      case CommonKeyword::kDevice:
        device = &value;
        return check_as<Device>(parameter, value);
      case CommonKeyword::kLayout:
        return check({[](const Value& layout) { return identical(layout, strided_layout()); },
                      "torch.strided"},
                     parameter, value);
      default:
        requires_grad |= keyword == CommonKeyword::kRequiresGrad && truthy(value);
        return check_as<bool>(parameter, value);
    }
  }
};

[[gnu::always_inline]] inline bool OpVariant::match(const Overload& overload,
                                                    const Arguments& arguments,
                                                    Attempt& attempt) const {
  const Signature& signature = overload.signature();
  const auto slots = overload.implementation.slots;
  const Argument positional = arguments.positional;
  Call& call = attempt.call;
  size_t singles = std::min(positional.size(), signature.positional_count);
  size_t bound = positional.size();

  // As in PyTorch, `zeros(2, 3)` and `x.view(2, 3)` pass the items of their only list as separate
  // arguments. A signature that ends in `*more` allows that for its last list.
  if (const size_t last = signature.positional_count - 1;
      positional.size() > last && slots[last].accepts_spread != nullptr) {
    const auto accepts_item = slots[last].accepts_spread;
    const bool ints = accepts_item == Parameter<int64_t>::accepts_loosely;
    const bool may_spread = signature.has_var_positional || (ints && last == (is_method() ? 1 : 0));
    const bool must_spread = signature.has_var_positional && positional.size() > last + 1;
    const auto is_item = [&](const Value& item) {
      return (ints && item.is(Kind::kInt)) || accepts_item(item);
    };
    if (must_spread || (may_spread && is_item(positional[last]))) {
      for (const Value& item : positional.subspan(last)) {
        if (!is_item(item))
          return attempt.check({accepts_item, ints ? "ints" : "tensors"},
                               signature.parameters[last], item);
        ++attempt.accepted_count;
      }
      call.args[last] = &positional[last];
      call.spread_position = singles = last;
      call.spread_count = positional.size() - last;
      bound = last + 1;
    }
  }
  for (size_t i = 0; i < singles; ++i) {
    call.args[i] = &positional[i];
    if (!attempt.check(slots[i], signature.parameters[i], positional[i])) return false;
  }
  for (size_t i = bound; i < slots.size(); ++i)
    call.args[i] = &signature.parameters[i].default_value;

  const Ref<const BindingPlan> plan = signature.plan(bound, arguments.keyword_names);
  return !plan || match_keywords(overload, *plan, arguments.keyword_values, attempt);
}

bool OpVariant::match_keywords(const Overload& overload, const BindingPlan& plan,
                               std::span<const Value> values, Attempt& attempt) const {
  const Signature& signature = overload.signature();
  const auto slots = overload.implementation.slots;
  for (size_t i = 0; i < plan.targets.size(); ++i) {
    const size_t position = plan.targets[i];
    const Signature::Parameter& parameter = signature.parameters[position];
    if (position < slots.size()) {
      attempt.call.args[position] = &values[i];
      if (!attempt.check(slots[position], parameter, values[i])) return false;
      continue;
    }
    const auto keyword = static_cast<CommonKeyword>(position - slots.size());
    if (keyword == CommonKeyword::kOutTensor && !takes_out(overload))
      return attempt.fail([] { return "has no parameter 'out'"; });
    if (!attempt.take(keyword, parameter, values[i], overload.implementation.destination_count))
      return false;
  }
  return plan.fault == BindingPlan::Fault::kNone ||
         attempt.fail([&] { return signature.describe_fault(*this, plan, is_method() ? 1 : 0); });
}

[[gnu::always_inline]] inline Value OpVariant::invoke(const Implementation& implementation,
                                                      Call& call) const {
  if (is_in_place(form_)) {
    const Tensor destination = as_tensor(*call.args[0]);
    call.into = {Destination::in_place(destination)};
    return implementation.invoke(implementation.function, call);
  }
  return op_.declaration.kind == OpKind::kViewOrCopy
             ? noting_hidden_copy(implementation, call)
             : implementation.invoke(implementation.function, call);
}

[[gnu::noinline]] Value OpVariant::invoke_with_options(const Implementation& implementation,
                                                       Attempt& attempt) const {
  if (attempt.device != nullptr) attempt.call.options.device = usable_device(*attempt.device);
  std::optional<Tensor> values;
  std::optional<Tensor> indices;
  if (attempt.out != nullptr) {
    const Argument outs = sequence_items(*attempt.out).value_or(Argument(attempt.out, 1));
    attempt.call.into = {Destination::out(values.emplace(as_tensor(outs.front()))),
                         Destination::out(indices.emplace(as_tensor(outs.back())))};
  }
  Value result = invoke(implementation, attempt.call);
  if (attempt.requires_grad && autograd::is_leaf(as_tensor(result)))
    autograd::set_requires_grad(as_tensor(result), true);
  return result;
}

Value OpVariant::call(const Arguments& arguments) const {
  const auto& [positional, names, values] = arguments;
  constexpr size_t kMostKinds = 15;
  uint64_t kinds =
      positional.size() + names.size() <= kMostKinds ? with_kinds_of(positional, 1) : kUncacheable;
  if (!names.empty() && kinds != kUncacheable) kinds = with_kinds_of(values, kinds);
  for (const KnownMatch& known : known_matches_) {
    if (known.kinds != kinds || !std::ranges::equal(known.keywords, names)) continue;
    Call call = known.call;
    for (size_t i = 0; i < known.positional_count; ++i) call.args[i] = &positional[i];
    for (size_t i = 0; i < names.size(); ++i) call.args[known.keyword_positions[i]] = &values[i];
    begin_operation(name_);
    return invoke(*known.implementation, call);
  }
  return match_and_call(arguments, kinds);
}

void OpVariant::remember(const Overload& overload, const Arguments& arguments, uint64_t kinds,
                         const Call& call) const {
  constexpr size_t kMostKnown = 4;
  if (known_matches_.size() == kMostKnown) return;
  const size_t bound =
      call.spread_count > 0 ? call.spread_position + 1 : arguments.positional.size();
  KnownMatch known = {kinds,
                      {arguments.keyword_names.begin(), arguments.keyword_names.end()},
                      {},
                      bound,
                      &overload.implementation,
                      call};
  if (const Ref<const BindingPlan> plan =
          overload.signature().plan(bound, arguments.keyword_names)) {
    const auto is_common = [&](size_t target) {
      return target >= overload.implementation.slots.size();
    };
    if (std::ranges::any_of(plan->targets, is_common)) return;
    std::ranges::copy(plan->targets, known.keyword_positions.begin());
  }
  known_matches_.push_back(std::move(known));
}

[[gnu::noinline]] Value OpVariant::match_and_call(const Arguments& arguments,
                                                  uint64_t kinds) const {
  if (is_method() && (arguments.positional.empty() || !is_tensor(arguments.positional[0])))
    refuse_receiver(arguments);
  for (const Overload& overload : op_.overloads) {
    Attempt attempt;
    if (!match(overload, arguments, attempt)) continue;
    if (kinds != kUncacheable && !attempt.has_options)
      remember(overload, arguments, kinds, attempt.call);
    begin_operation(name_);
    return attempt.has_options ? invoke_with_options(overload.implementation, attempt)
                               : invoke(overload.implementation, attempt.call);
  }
  refuse(arguments);
}

void OpVariant::refuse_receiver(const Arguments& arguments) const {
  throw TypeError(
      "{0}() is a tensor method, so its first argument must be a tensor, not {1}\nhelp: call it "
      "as {2}",
      name_, arguments.positional.empty() ? "nothing" : type_name(arguments.positional[0]),
      usage().front());
}

void OpVariant::refuse(const Arguments& arguments) const {
  std::string nearest;
  std::optional<size_t> most_accepted;
  for (const Overload& overload : op_.overloads) {
    std::string complaint;
    Attempt attempt = {.complaint = &complaint};
    match(overload, arguments, attempt);
    if (attempt.accepted_count <= most_accepted) continue;
    most_accepted = attempt.accepted_count;
    nearest = std::move(complaint);
  }
  // What a placeholder stands for may well have been accepted.
  if (std::ranges::any_of(arguments.positional, is_or_lists_placeholder) ||
      std::ranges::any_of(arguments.keyword_values, is_or_lists_placeholder))
    throw MissingFeature<kTypeError>("{}() {}", name_, nearest);
  throw TypeError("{}() {}\nhelp: call it as {}", name_, nearest,
                  fmt::to_string(fmt::join(usage(), "\n        or ")));
}

std::vector<std::string_view> OpVariant::keywords() const {
  std::vector<std::string_view> names;
  for (const Overload& overload : op_.overloads) {
    for (const std::string_view name : overload.signature().keywords(is_method() ? 1 : 0)) {
      if (name != "out" || takes_out(overload)) names.push_back(name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::vector<std::string> OpVariant::usage() const {
  if (form_ == kProperty) return {fmt::format("x.{}", name_)};
  std::vector<std::string> lines;
  for (const Overload& overload : op_.overloads) {
    std::string parameters = Signature::shown(overload.text);
    if (is_method()) parameters.erase(0, std::min(parameters.find(", "), parameters.size()) + 2);
    const auto add_keywords = [&](std::string_view more) {
      if (parameters.find('*') == std::string::npos) parameters += parameters.empty() ? "*" : ", *";
      parameters += more;
    };
    if (overload.implementation.takes_options)
      add_keywords(", dtype=None, device=None, requires_grad=False");
    if (takes_out(overload)) add_keywords(", out=None");
    const std::string_view owner = is_method()       ? "x."
                                   : form_ == kBare  ? ""
                                   : form_ == kLayer ? "F."
                                                     : "torch.";
    lines.push_back(fmt::format("{}{}({})", owner, name_, parameters));
  }
  return lines;
}

}  // namespace tsh::interp

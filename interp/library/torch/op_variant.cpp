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

bool is_pair_of_tensors(const Value& value) {
  return Parameter<std::span<const Tensor>>::accepts(value) && sequence_items(value)->size() == 2;
}

}  // namespace

// The state of matching a call's arguments with one overload.
struct OpVariant::Attempt {
  Call call;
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

  [[gnu::noinline]] bool check(const Implementation::Slot& slot,
                               const Signature::Parameter& parameter, const Value& value) {
    if (!slot.accepts(value) &&
        !(parameter.is_sym_int && Parameter<int64_t>::accepts_loosely(value))) {
      return fail([&] {
        return fmt::format("needs {} for '{}', but got {}", slot.expected, parameter.name.text(),
                           describe(value, slot));
      });
    }
    ++accepted_count;
    return true;
  }

  template <typename T>
  bool check_as(const Signature::Parameter& parameter, const Value& value) {
    return check({Parameter<T>::accepts, Parameter<T>::kExpected}, parameter, value);
  }

  bool take(CommonKeyword keyword, const Signature::Parameter& parameter, const Value& value,
            int destination_count) {
    if (value.is_none()) return true;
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
  Argument positional = arguments.positional;
  size_t positional_count = positional.size();

  // As in PyTorch, `zeros(2, 3)` and `x.view(2, 3)` pass the items of their only list as separate
  // arguments. A signature that ends in `*more` allows that for its last list.
  const size_t last = signature.positional_count - 1;
  const bool may_spread = signature.has_var_positional ||
                          (last == (is_method() ? 1 : 0) &&
                           slots[last].accepts_spread == Parameter<int64_t>::accepts_loosely);
  const bool must_spread = signature.has_var_positional && positional.size() > last + 1;
  if (must_spread ||
      (may_spread && positional.size() > last && slots[last].accepts_spread(positional[last]))) {
    const Argument spread = positional.subspan(last);
    for (const Value& item : spread) {
      if (slots[last].accepts_spread(item)) {
        ++attempt.accepted_count;
        continue;
      }
      const bool ints = slots[last].accepts_spread == Parameter<int64_t>::accepts_loosely;
      return attempt.check({slots[last].accepts_spread, ints ? "ints" : "tensors", nullptr},
                           signature.parameters[last], item);
    }
    attempt.call.args[last] = spread;
    positional = positional.first(last);
    positional_count = last + 1;
  }
  for (size_t i = 0; i < std::min(positional.size(), signature.positional_count); ++i) {
    attempt.call.args[i] = positional.subspan(i, 1);
    if (slots[i].accepts(positional[i])) {
      ++attempt.accepted_count;
    } else if (!attempt.check(slots[i], signature.parameters[i], positional[i])) {
      return false;
    }
  }
  for (size_t i = positional_count; i < slots.size(); ++i)
    attempt.call.args[i] = {&signature.parameters[i].default_value, 1};

  return (arguments.keyword_names.empty() && signature.fits(positional_count)) ||
         match_keywords(overload, positional_count, arguments, attempt);
}

bool OpVariant::match_keywords(const Overload& overload, size_t positional_count,
                               const Arguments& arguments, Attempt& attempt) const {
  const Signature& signature = overload.signature();
  const auto slots = overload.implementation.slots;
  const BindingPlan plan = signature.plan(positional_count, arguments.keyword_names);
  for (size_t i = 0; i < plan.targets.size(); ++i) {
    const size_t position = plan.targets[i];
    const Signature::Parameter& parameter = signature.parameters[position];
    const Value& value = arguments.keyword_values[i];
    if (position < slots.size()) {
      attempt.call.args[position] = {&value, 1};
      if (!attempt.check(slots[position], parameter, value)) return false;
      continue;
    }
    const auto keyword = static_cast<CommonKeyword>(position - slots.size());
    if (keyword == CommonKeyword::kOutTensor && !takes_out(overload))
      return attempt.fail([] { return "has no parameter 'out'"; });
    if (!attempt.take(keyword, parameter, value, overload.implementation.destination_count))
      return false;
  }
  return plan.fault == BindingPlan::Fault::kNone || attempt.fail([&] {
    return signature.describe_fault(*this, plan, positional_count, arguments.keyword_names,
                                    is_method() ? 1 : 0);
  });
}

Value OpVariant::call(const Arguments& arguments) const {
  const bool in_place = (form_ & (kInPlace | kFunctionInPlace)) != 0;
  if (is_method() && (arguments.positional.empty() || !is_tensor(arguments.positional[0]))) {
    throw TypeError(
        "{0}() is a tensor method, so its first argument must be a tensor, not {1}\nhelp: call it "
        "as {2}",
        name_, arguments.positional.empty() ? "nothing" : type_name(arguments.positional[0]),
        usage().front());
  }
  for (const Overload& overload : op_.overloads) {
    Attempt attempt;
    if (!match(overload, arguments, attempt)) continue;
    begin_operation(name_);
    if (attempt.device != nullptr) attempt.call.options.device = usable_device(*attempt.device);
    const Implementation& implementation = overload.implementation;
    std::optional<Tensor> values;
    std::optional<Tensor> indices;
    if (in_place) {
      attempt.call.into = {
          Destination::in_place(values.emplace(as_tensor(attempt.call.args[0][0])))};
    } else if (attempt.out != nullptr) {
      const Argument outs = sequence_items(*attempt.out).value_or(Argument(attempt.out, 1));
      attempt.call.into = {Destination::out(values.emplace(as_tensor(outs.front()))),
                           Destination::out(indices.emplace(as_tensor(outs.back())))};
    }
    Value result = implementation.invoke(implementation.function, attempt.call);
    if (op_.declaration.kind == OpKind::kViewOrCopy && is_tensor(result))
      note_if_hidden_copy(as_tensor(result));
    if (attempt.requires_grad && autograd::is_leaf(as_tensor(result)))
      autograd::set_requires_grad(as_tensor(result), true);
    return result;
  }
  refuse(arguments);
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
  const auto is_opaque = [](const Value& value) { return type_of(value).is_opaque(); };
  if (std::ranges::any_of(arguments.positional, is_opaque) ||
      std::ranges::any_of(arguments.keyword_values, is_opaque))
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

void for_each_variant(Forms forms, const std::function<void(Symbol, Ref<OpVariant>)>& take) {
  for (const Op& op : op_table().ops()) {
    if ((op.declaration.forms & forms) == 0) continue;
    for (const std::string_view plain : op.names()) {
      for (const Forms form :
           {kFunction, kMethod, kProperty, kInPlace, kFunctionInPlace, kBare, kLayer}) {
        if ((op.declaration.forms & forms & form) == 0) continue;
        const bool in_place = form == kInPlace || form == kFunctionInPlace;
        const Symbol name = in_place ? Symbol(std::string(plain) + '_') : Symbol(plain);
        take(name, make_ref<OpVariant>(op, name, form));
      }
    }
  }
}

}  // namespace tsh::interp

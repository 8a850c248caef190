#include "interp/library/torch/spelling.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "interp/library/torch/tuples.h"
#include "interp/values/errors.h"
#include "runtime/alias/hazards.h"
#include "runtime/alias/write_gate.h"
#include "runtime/autograd/recorder.h"
#include "runtime/ops/composite.h"

namespace tsh::interp {
namespace {

// NumPy's names for parameters, and those that differ between a method and its function.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kOtherNames = {{
    {"a", "input"},
    {"axis", "dim"},
    {"axis0", "dim0"},
    {"axis1", "dim1"},
    {"keepdims", "keepdim"},
    {"self", "input"},
    {"split_size_or_sections", "split_size"},
    {"tensor", "input"},
    {"tensor", "other"},
    {"x", "input"},
    {"x1", "input"},
    {"x2", "other"},
}};

constexpr std::array<std::string_view, 5> kOptionNames = {"dtype", "device", "layout",
                                                          "requires_grad", "pin_memory"};

// The parameters that are sizes or positions, in all but two operations.
constexpr std::array<std::string_view, 12> kCountNames = {
    "diagonal", "high", "index",       "k",    "length",     "low",
    "m",        "n",    "output_size", "seed", "split_size", "storage_offset"};

bool is_count(std::string_view operation, const Implementation::Slot& slot, std::string_view name,
              const Value& value) {
  return operation != "diag" && operation != "randint_like" &&
         slot.expected == Parameter<int64_t>::kExpected &&
         Parameter<int64_t>::accepts_loosely(value) && std::ranges::count(kCountNames, name) > 0;
}

// Autograd's objection to out= comes before any other.
void refuse_tracked(const Call& call, const Value& out) {
  const auto check = [&](const Value& given) {
    for (const Value& item : sequence_items(given).value_or(Given(&given, 1))) {
      if (is_tensor(item)) check_recording({}, Destination::out(as_tensor(item)));
    }
  };
  check(out);
  for (const Given given : call.given) std::ranges::for_each(given, check);
}

std::optional<size_t> position_of(const Signature& signature, Symbol name) {
  const auto& all = signature.parameters;
  const auto found = std::ranges::find(all, name, &Signature::Parameter::name);
  return found == all.end() ? std::nullopt : std::optional<size_t>(found - all.begin());
}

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

// Stores a result for an operation that takes no Destination. It is safe for its input to be `out`
// itself, but not to overlap it otherwise.
Tensor stored_in(const Tensor& out, const Tensor& result, const Call& call, Forms forms) {
  const Destination into = Destination::out(out);
  const Given first = call.given[0];
  if (first.empty() || !is_tensor(first[0])) return store_result(result, into);
  const Tensor input = apart_from(into, as_tensor(first[0]));
  return store_result(
      result, into,
      {Effect::kMixing, std::array{&input}, Refuses::kNothing, (forms & kExpandedOut) != 0});
}

// `out` is a tensor, or two for an operation that gives values and indices.
Value stored_in(const Value& out, const Value& result, const Call& call, Forms forms) {
  if (is_tensor(out) && is_tensor(result))
    return to_value(stored_in(as_tensor(out), as_tensor(result), call, forms));
  const Given results = sequence_items(result).value_or(Given(&result, 1));
  const Given outs = sequence_items(out).value_or(Given());
  if (is_tensor(result) || outs.size() != results.size()) {
    throw TypeError(
        "out= must be {}, like the result",
        is_tensor(result) ? "one tensor" : fmt::format("a tuple of {} tensors", results.size()));
  }
  // All are checked first, so that a refusal changes none.
  for (size_t i = 0; i < outs.size(); ++i) {
    require_out_dtype(Destination::out(as_tensor(outs[i])), as_tensor(results[i]).dtype());
    const Tensor target = as_tensor(outs[i]);
    const bool may_be_expanded = i == 0 && (forms & kExpandedOut) != 0;
    if (!may_be_expanded && same(target.sizes(), as_tensor(results[i]).sizes()))
      refuse_expanded_destination(target);
  }
  for (size_t i = 0; i < outs.size(); ++i) stored_in(outs[i], results[i], call, forms);
  return make_values_and_indices(Symbol(fmt::format("{}_out", type_name(result))).text(), outs[0],
                                 outs[1]);
}

}  // namespace

struct Spelling::Attempt {
  std::string_view operation;
  Call call{};
  const Value* out = nullptr;
  const Value* device = nullptr;
  bool wants_gradient = false;

  // Only a call that has failed against every signature is matched again with this set.
  std::string* complaint = nullptr;
  size_t progress = 0;

  template <typename Complaint>
  [[gnu::noinline]] bool fail(Complaint complain) const {
    if (complaint != nullptr) *complaint = complain();
    return false;
  }

  [[gnu::noinline]] bool check(const Implementation::Slot& slot, std::string_view name,
                               const Value& value) {
    if (!slot.accepts(value) && !is_count(operation, slot, name, value)) {
      return fail([&] {
        return fmt::format("needs {} for '{}', but got {}", slot.expected, name,
                           describe(value, slot));
      });
    }
    ++progress;
    return true;
  }

  template <typename T>
  bool check_as(std::string_view name, const Value& value) {
    return check({Parameter<T>::accepts, Parameter<T>::kExpected, nullptr}, name, value);
  }

  bool take_option(std::string_view name, const Value& value) {
    if (value.is_none()) return true;
    if (name == "dtype") {
      call.options.dtype = find_dtype(value);
      return check_as<Dtype>(name, value);
    }
    if (name == "device") {
      device = &value;
      return check_as<Device>(name, value);
    }
    if (name == "layout") {
      return check({[](const Value& layout) { return identical(layout, strided_layout()); },
                    "torch.strided", nullptr},
                   name, value);
    }
    wants_gradient |= name == "requires_grad" && truthy(value);
    return check_as<bool>(name, value);
  }
};

bool Spelling::match_keyword(const Overload& overload, Symbol name, const Value& value,
                             Attempt& attempt) const {
  const Signature& signature = overload.signature();
  const std::string_view text = name.text();
  std::optional<size_t> position = position_of(signature, name);
  if (!position) {
    if (overload.implementation.takes_options &&
        std::ranges::find(kOptionNames, text) != kOptionNames.end()) {
      return attempt.take_option(text, value);
    }
    if (takes_out() && text == "out") {
      attempt.out = value.is_none() ? nullptr : &value;
      const bool several = !overload.implementation.takes_destination &&
                           Parameter<std::span<const Tensor>>::accepts(value);
      return several || attempt.check_as<std::optional<Tensor>>(text, value);
    }
    for (const auto& [other, own] : kOtherNames) {
      if (other != text || (position && attempt.call.given[*position].empty())) continue;
      position = position_of(signature, Symbol(own));
    }
  }
  if (!position) {
    return attempt.fail(
        [&] { return fmt::format("has no parameter '{}'{}", text, suggest(text, keywords())); });
  }
  Given& given = attempt.call.given[*position];
  if (!given.empty())
    return attempt.fail([&] { return fmt::format("got two values for '{}'", text); });
  given = {&value, 1};
  return attempt.check(overload.implementation.slots[*position], text, value);
}

[[gnu::always_inline]] inline bool Spelling::match(const Overload& overload,
                                                   const Arguments& arguments,
                                                   Attempt& attempt) const {
  const Signature& signature = overload.signature();
  const auto slots = overload.implementation.slots;
  Given positional = arguments.positional;

  // As in PyTorch, `zeros(2, 3)` and `x.view(2, 3)` may spread the only list that they take. A
  // signature that ends in `*more` may spread its last list anywhere.
  const size_t last = signature.positional_count - 1;
  const bool may_spread = signature.takes_more_positional ||
                          (last == (is_method() ? 1 : 0) &&
                           slots[last].accepts_spread == Parameter<int64_t>::accepts_loosely);
  if (may_spread && positional.size() > last && slots[last].accepts_spread(positional[last])) {
    const Given spread = positional.subspan(last);
    for (const Value& item : spread) {
      if (slots[last].accepts_spread(item)) {
        ++attempt.progress;
        continue;
      }
      const bool ints = slots[last].accepts_spread == Parameter<int64_t>::accepts_loosely;
      return attempt.check({slots[last].accepts_spread, ints ? "ints" : "tensors", nullptr},
                           signature.parameters[last].name.text(), item);
    }
    attempt.call.given[last] = spread;
    positional = positional.first(last);
  }
  for (size_t i = 0; i < positional.size(); ++i) {
    if (i == signature.positional_count) {
      const size_t hidden = is_method() ? 1 : 0;
      return attempt.fail([&] {
        return fmt::format("takes at most {} positional argument{}, but got {}", i - hidden,
                           i - hidden == 1 ? "" : "s", positional.size() - hidden);
      });
    }
    attempt.call.given[i] = positional.subspan(i, 1);
    if (slots[i].accepts(positional[i])) {
      ++attempt.progress;
    } else if (!attempt.check(slots[i], signature.parameters[i].name.text(), positional[i])) {
      return false;
    }
  }
  for (size_t i = 0; i < arguments.keyword_names.size(); ++i) {
    if (!match_keyword(overload, arguments.keyword_names[i], arguments.keyword_values[i], attempt))
      return false;
  }
  for (size_t i = positional.size(); i < slots.size(); ++i) {
    if (!attempt.call.given[i].empty()) continue;
    const Signature::Parameter& parameter = signature.parameters[i];
    if (parameter.required) {
      return attempt.fail(
          [&] { return fmt::format("is missing its argument '{}'", parameter.name.text()); });
    }
    attempt.call.given[i] = {&parameter.fallback, 1};
  }
  return true;
}

Value Spelling::call(const Arguments& arguments) const {
  const bool in_place = (form_ & (kInPlace | kFunctionInPlace)) != 0;
  if (is_method() && (arguments.positional.empty() || !is_tensor(arguments.positional[0]))) {
    throw TypeError(
        "{0}() is a tensor method, so its first argument must be a tensor, not {1}\nhelp: call it "
        "as {2}",
        name_, arguments.positional.empty() ? "nothing" : type_name(arguments.positional[0]),
        usage().front());
  }
  for (const Overload& overload : op_.overloads) {
    Attempt attempt = {name_};
    if (!match(overload, arguments, attempt)) continue;
    begin_operation(name_);
    if (attempt.device != nullptr) attempt.call.options.device = usable_device(*attempt.device);
    const Implementation& implementation = overload.implementation;
    const Value* out = attempt.out;
    if (out != nullptr && op_.declaration.nature != Nature::kCreates &&
        (op_.declaration.forms & kUnrecorded) == 0)
      refuse_tracked(attempt.call, *out);
    std::optional<Tensor> target;
    if (in_place) {
      attempt.call.into =
          Destination::in_place(target.emplace(as_tensor(attempt.call.given[0][0])));
    } else if (out != nullptr && is_tensor(*out)) {
      attempt.call.into = Destination::out(target.emplace(as_tensor(*out)));
      attempt.call.options = attempt.call.options.like(*target);
    }
    Value result = implementation.invoke(implementation.function, attempt.call);
    if (attempt.wants_gradient && autograd::is_leaf(as_tensor(result)))
      autograd::set_requires_grad(as_tensor(result), true);
    if (out == nullptr || implementation.takes_destination) return result;
    return stored_in(*out, result, attempt.call, op_.declaration.forms);
  }
  refuse(arguments);
}

void Spelling::refuse(const Arguments& arguments) const {
  std::string nearest;
  std::optional<size_t> furthest;
  for (const Overload& overload : op_.overloads) {
    std::string complaint;
    Attempt attempt = {.operation = name_, .complaint = &complaint};
    match(overload, arguments, attempt);
    if (attempt.progress <= furthest) continue;
    furthest = attempt.progress;
    nearest = std::move(complaint);
  }
  throw TypeError("{}() {}\nhelp: call it as {}", name_, nearest,
                  fmt::to_string(fmt::join(usage(), "\n        or ")));
}

std::vector<std::string_view> Spelling::keywords() const {
  std::vector<std::string_view> names;
  for (const Overload& overload : op_.overloads) {
    const auto& parameters = overload.signature().parameters;
    for (size_t i = is_method() ? 1 : 0; i < parameters.size(); ++i)
      names.push_back(parameters[i].name.text());
    if (overload.implementation.takes_options)
      names.insert(names.end(), kOptionNames.begin(), kOptionNames.end());
  }
  if (takes_out()) names.emplace_back("out");
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::vector<std::string> Spelling::usage() const {
  if (form_ == kProperty) return {fmt::format("x.{}", name_)};
  std::vector<std::string> lines;
  for (const Overload& overload : op_.overloads) {
    std::string parameters(overload.text);
    if (is_method()) parameters.erase(0, std::min(parameters.find(", "), parameters.size()) + 2);
    const auto add_keywords = [&](std::string_view more) {
      if (parameters.find('*') == std::string::npos) parameters += parameters.empty() ? "*" : ", *";
      parameters += more;
    };
    if (overload.implementation.takes_options)
      add_keywords(", dtype=None, device=None, requires_grad=False");
    if (takes_out()) add_keywords(", out=None");
    const std::string_view owner = is_method() ? "x." : form_ == kBare ? "" : "torch.";
    lines.push_back(fmt::format("{}{}({})", owner, name_, parameters));
  }
  return lines;
}

void for_each_spelling(Forms forms, const std::function<void(Symbol, Ref<Spelling>)>& take) {
  for (const Op& op : op_table().ops()) {
    if ((op.declaration.forms & forms) == 0) continue;
    for (const std::string_view plain : op.names()) {
      for (const Forms form : {kFunction, kMethod, kProperty, kInPlace, kFunctionInPlace, kBare}) {
        if ((op.declaration.forms & forms & form) == 0) continue;
        const bool in_place = form == kInPlace || form == kFunctionInPlace;
        const Symbol name = in_place ? Symbol(std::string(plain) + '_') : Symbol(plain);
        take(name, make_ref<Spelling>(op, name, form));
      }
    }
  }
}

}  // namespace tsh::interp

#pragma once

// The parameters of a function, and Python's rules for binding a call's arguments to them. Script
// functions, built-in ones and operations all bind through here.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/values/callable.h"

namespace tsh::interp {

// Where a call's arguments go; the positional ones fill the leading parameters. It depends only on
// their number and on the keywords, so it serves every call from one call site.
struct BindingPlan final : RefCounted {
  enum class Fault : uint8_t { kNone, kTooMany, kUnknownKeyword, kGivenTwice, kMissing };
  static constexpr size_t kToRest = SIZE_MAX;

  size_t positional = 0;
  std::vector<Symbol> keywords;
  Fault fault = Fault::kNone;
  // Each keyword's parameter index, or kToRest. Ends before a keyword that is at fault.
  std::vector<size_t> targets;
};

struct Signature {
  struct Parameter {
    Symbol name;
    bool required;
    Value default_value;
    bool is_sym_int = false;
  };

  Signature() = default;
  // Reads a Python signature as native.h describes. An operation's may also give a parameter other
  // keywords, as in `dim0|axis0`, and mark it `k: SymInt`, which as in PyTorch's schemas lets it
  // take any integer tensor of one element.
  explicit Signature(std::string_view text);
  // `text` as users see it: without the aliases and the SymInt marks.
  static std::string shown(std::string_view text);

  // Required parameters come before optional ones, but for those that are keyword-only.
  void add(Parameter parameter);
  // Does nothing unless a parameter is called `name`.
  void add_alias(std::string_view name, std::string_view alias);

  // Null if there are no keywords and the number of positional arguments is valid.
  Ref<const BindingPlan> plan(size_t positional, std::span<const Symbol> keywords) const {
    const bool fits = std::min(positional, positional_count) >= required_end_ &&
                      (positional <= positional_count || has_var_positional);
    return keywords.empty() && fits ? Ref<const BindingPlan>() : kept_plan(positional, keywords);
  }
  // The error, such as "is missing its argument 'dim'", to follow the name of `callee`.
  // `receiver_count` is 1 for a method, whose receiver the message does not count.
  std::string describe_fault(const Callable& callee, const BindingPlan& plan,
                             size_t receiver_count = 0) const;
  std::vector<std::string_view> keywords(size_t receiver_count = 0) const;

  std::vector<Parameter> parameters;
  size_t positional_only_count = 0;
  size_t positional_count = 0;
  bool has_var_positional = false;
  bool has_var_keyword = false;

 private:
  Ref<const BindingPlan> kept_plan(size_t positional, std::span<const Symbol> keywords) const;
  Ref<const BindingPlan> new_plan(size_t positional, std::span<const Symbol> keywords) const;
  BindingPlan::Fault place_keywords(BindingPlan& plan) const;
  size_t position_of(Symbol keyword, size_t first) const;
  bool is_bound(size_t parameter, const BindingPlan& plan) const;

  std::vector<std::pair<Symbol, size_t>> aliases_;
  size_t required_end_ = 0;  // One past the last required parameter.
  // The latest few. Kept here and not in the tree, they also serve calls that pass **keywords on.
  mutable std::vector<Ref<const BindingPlan>> plans_;
};

}  // namespace tsh::interp

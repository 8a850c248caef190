#pragma once

#include <string>
#include <vector>

#include "interp/library/torch/op_table.h"
#include "interp/values/exception.h"
#include "interp/values/module.h"

namespace tsh::interp {

// One way to call an operation, such as torch.tril or x.tril_: a variant, to PyTorch. It matches
// the arguments with the operation's signatures, and explains a mismatch.
class OpVariant final : public Callable {
 public:
  // `form` is one of kMethod, kFunction, kProperty, kInPlace, kFunctionInPlace, kBare and kLayer.
  OpVariant(const Op& op, Symbol name, Forms form) : op_(op), name_(name.text()), form_(form) {}

  std::string_view name() const override { return name_; }
  bool is_method() const override { return (form_ & (kMethod | kProperty | kInPlace)) != 0; }
  Value call(const Arguments& arguments) const override;
  std::vector<std::string_view> keywords() const override;

  const Op& op() const { return op_; }
  // One line for each signature, as "x.tril_(diagonal=0)".
  std::vector<std::string> usage() const;

 private:
  struct Attempt;

  // How a call was matched, which holds for any other with the same keywords and kinds of
  // arguments.
  struct KnownMatch {
    uint64_t kinds;
    std::vector<Symbol> keywords;
    std::array<uint8_t, Bound::kMaxParameters> keyword_positions;
    size_t positional_count;  // Of the parameters that positional arguments fill.
    const Implementation* implementation;
    Call call;  // With the defaults.
  };

  bool takes_out(const Overload& overload) const {
    return form_ == kFunction && (op_.declaration.forms & kOut) != 0 &&
           overload.implementation.destination_count > 0;
  }
  bool match(const Overload& overload, const Arguments& arguments, Attempt& attempt) const;
  bool match_keywords(const Overload& overload, const BindingPlan& plan,
                      std::span<const Value> values, Attempt& attempt) const;
  Value match_and_call(const Arguments& arguments, uint64_t kinds) const;
  void remember(const Overload& overload, const Arguments& arguments, uint64_t kinds,
                const Call& call) const;
  Value invoke(const Implementation& implementation, Call& call) const;
  Value invoke_with_options(const Implementation& implementation, Attempt& attempt) const;
  [[noreturn]] void refuse_receiver(const Arguments& arguments) const;
  [[noreturn]] void refuse(const Arguments& arguments) const;

  const Op& op_;
  std::string_view name_;
  Forms form_;
  mutable std::vector<KnownMatch> known_matches_;
};

// These three are defined in variant_lookup.cpp.

// The variant of that name whose form is among `forms`, or null.
Ref<OpVariant> make_variant(Symbol name, Forms forms);
// Makes each variant whose form is among `forms`, and hands it to `take`.
void for_each_variant(Forms forms, const std::function<void(Symbol, Ref<OpVariant>)>& take);
const std::vector<std::string_view>& variant_names(Forms forms);

}  // namespace tsh::interp

#pragma once

#include <span>
#include <vector>

#include "interp/eval/frame.h"
#include "interp/values/signature.h"

namespace tsh::interp {

// Arguments that the callee may move from. So a temporary dies when a function drops it, as in
// Python, and not only when the call returns.
struct OwnedArguments {
  std::span<Value> positional;
  std::span<const Symbol> keyword_names;
  std::span<Value> keyword_values;
};

// What `def` and `lambda` make.
class Function final : public Callable {
 public:
  const Type& type() const override;

  // Evaluates the defaults and captures the variables of `enclosing`.
  Function(const ast::Function& code, Frame& enclosing);

  std::string_view name() const override { return code_.name.text(); }
  Value call(const Arguments& arguments) const override;
  Value call_consuming(const OwnedArguments& arguments) const;
  std::vector<std::string_view> keywords() const override;
  void traverse(const ReferenceVisitor& visit) const override;
  Value docstring() const;  // Or None.

 private:
  void bind(const OwnedArguments& arguments, std::span<Value> slots) const;

  Machine& machine_;
  const ast::Function& code_;
  Signature signature_;
  std::vector<Value> cells_;  // For each capture.
};

}  // namespace tsh::interp

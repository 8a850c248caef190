#pragma once

#include <span>
#include <vector>

#include "interp/eval/frame.h"
#include "interp/values/dict.h"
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
  std::string_view qualname() const override { return code_.qualname.text(); }
  bool is_generator_function() const override { return code_.is_generator; }
  Ref<Dict>* instance_dict() override { return &attributes_; }
  Value call(const Arguments& arguments) const override;
  Value call_consuming(const OwnedArguments& arguments) const;
  std::vector<std::string_view> keywords() const override;
  void traverse(const ReferenceVisitor& visit) const override;
  const Signature& signature() const { return signature_; }
  Value docstring() const;  // Or None.
  const std::string& module_name() const { return machine_.modules[code_.layout.module]->name(); }

 private:
  const char* method_name(const Value& first_slot) const;
  void bind(const OwnedArguments& arguments, std::span<Value> slots) const;
  void bind_rest(std::span<Value> extra, const BindingPlan* plan, std::span<Value> keyword_values,
                 std::span<Value> slots) const;
  [[noreturn]] void refuse(const BindingPlan& plan) const;
  void fill_cells(std::span<Value> slots) const;
  Value run(std::span<Value> slots) const;

  Machine& machine_;
  std::shared_ptr<const Programs> programs_ = machine_.programs;
  const ast::Function& code_;
  bool has_cells_;  // Among its parameters and captures.
  Signature signature_;
  std::vector<Value> cells_;  // For each capture.
  Ref<Dict> attributes_;
  mutable std::string_view latest_method_name_;
};

Value docstring_of(const ast::Block& body, const Machine& machine);  // Or None.

}  // namespace tsh::interp

#pragma once

// Autograd, as scripts see it.

#include "interp/library/torch/convert.h"
#include "runtime/graph/node.h"

namespace tsh::interp {

void define_autograd(Module& torch);
void define_grad_modes(Module& module);
void define_leaf_classes(Module& torch, Module& autograd);

Value grad_fn_of(const Tensor& tensor);
const autograd::Node* find_node(const Value& value);  // Null unless it is a grad_fn.
const Type& parameter_type();
// The names of a node's _saved_ attributes that are tensors, and one of those. Absent if it has
// none.
std::vector<std::string_view> saved_attribute_names(const autograd::Node& node);
Value saved_attribute(const autograd::Node& node, std::string_view name);

Value register_hook(const Tensor& tensor, const Value& function);
void traverse_hooks(const Tensor& tensor, const ReferenceVisitor& visit);
// Function.apply. The first argument is the class.
Value apply_function(const Bound& args);
Value context_of(const autograd::Node& function);  // Its ctx.

// Switches grad mode while it lives, for a script's code that autograd calls. That may record a
// graph of its own, and afterwards the call that it interrupted goes on.
class CallbackScope {
 public:
  CallbackScope()
      : grad_enabled_(std::exchange(context.grad_enabled, false)),
        was_paused_(std::exchange(context.recording_paused, false)) {}
  ~CallbackScope() {
    context.grad_enabled = grad_enabled_;
    context.recording_paused = was_paused_;
    context.operation = operation_;
  }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

 private:
  bool grad_enabled_;
  bool was_paused_;
  Operation operation_ = context.operation;
};

// Tensor.backward and torch.autograd.backward. Each Value may be one tensor or a sequence.
void run_backward(const Value& outputs, const Value& gradients, std::optional<bool> retain_graph,
                  bool create_graph, const Value& inputs);

}  // namespace tsh::interp

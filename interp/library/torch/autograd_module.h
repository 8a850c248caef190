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

// Tensor.backward and torch.autograd.backward. Each Value may be one tensor or a sequence.
void run_backward(const Value& outputs, const Value& gradients, std::optional<bool> retain_graph,
                  bool create_graph, const Value& inputs);

}  // namespace tsh::interp

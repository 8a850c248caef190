#pragma once

// torch.autograd, torch.nn.Parameter, the switches for recording, and a grad_fn as a value.

#include "interp/library/torch/convert.h"

namespace tsh::interp {

void define_autograd(Module& torch);

Value grad_fn_of(const Tensor& tensor);
const Type& parameter_type();

// Tensor.backward and torch.autograd.backward. The first three may each be a tensor or a sequence.
void run_backward(const Value& outputs, const Value& gradients, std::optional<bool> retain_graph,
                  bool create_graph, const Value& inputs);

}  // namespace tsh::interp

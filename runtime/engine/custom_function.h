#pragma once

// A call of an autograd.Function, whose forward and backward methods are the caller's.

#include "runtime/graph/node.h"

namespace tsh::autograd {

// Null unless a graph is being recorded and one of `inputs` requires grad.
Ref<Node> start_function(std::string_view name, const OptionalTensors& inputs);

// What the forward method has told its context.
struct FunctionMarks {
  std::vector<Tensor> dirty;
  std::vector<Tensor> non_differentiable;
  OptionalTensors to_save;
};

// Gives `outputs` their history, for which some are replaced by views. `node` may be null.
void finish_function(const Ref<Node>& node, const OptionalTensors& inputs, OptionalTensors& outputs,
                     const FunctionMarks& marks);

OptionalTensors saved_by_function(const Node& node);

}  // namespace tsh::autograd

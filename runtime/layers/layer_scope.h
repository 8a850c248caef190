#pragma once

// What the functions of torch.nn.functional have in common. They are of two sorts, as in PyTorch.
//
// A fused layer is one node of the graph. It opens a LayerScope, states what PyTorch's node saves,
// and computes with other operations, of which the user sees nothing.
//
// A composite layer calls the operations that PyTorch's calls, in its order, and they are recorded.
// So it gets PyTorch's nodes, and saves the same tensors, views and copies.

#include <optional>
#include <string_view>

#include "runtime/gate/op_scope.h"

namespace tsh {

using OptionalTensor = std::optional<Tensor>;

inline const Tensor* tensor_in(const OptionalTensor& tensor) { return tensor ? &*tensor : nullptr; }

// Lets a formula, and the list of what it saves, treat a missing weight as 1 or a missing bias as
// 0.
inline Operand or_number(const OptionalTensor& tensor, Scalar neutral) {
  return tensor ? Operand(*tensor) : Operand(neutral);
}

class LayerScope : public OpScope {
 public:
  // `inputs` are those that can have a gradient. A null one is an optional tensor that is missing.
  LayerScope(const OpInfo& info, std::initializer_list<const Tensor*> inputs,
             const Destination& into = {});

  // Ends the call with `values`, in the given layout and dtype.
  Tensor store_as(const Tensor& values, Layout layout, Dtype dtype);

 private:
  // OpScope pauses the recording only if an input requires grad. A layer always does, as that also
  // keeps its matrix products from reporting hidden copies.
  autograd::Pause inner_steps_;
};

// In the dtype in which it is computed, so that 16-bit floats round only once. Never write to it.
Tensor wide(const Tensor& tensor);
Operand wide(const Operand& operand);

// As contiguous, but it leaves no step in the provenance of a tensor that needs no copy.
Tensor packed(const Tensor& tensor, MemoryFormat format = MemoryFormat::kContiguous);

// The layout of a result that is channels-last if `input` looks so, and else contiguous.
Layout layout_in_format_of(const Tensor& input, IntSpan sizes);

// Ends a composite layer: `why` and `writes` tell of `result` as computed from `input` in one step.
Tensor as_one_step(Tensor result, const Tensor& input);

// Renames the node of `result`, where PyTorch calls an overload that Python cannot reach.
Tensor with_node(std::string_view name, Tensor result);

void require_float_input(const Tensor& input);
// `role` is the name of the parameter that `other` was given for.
void require_dtype_of_input(const Tensor& input, const Tensor& other, std::string_view role);
void require_no_gradient(const OptionalTensor& tensor, std::string_view role);

}  // namespace tsh

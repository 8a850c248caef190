#include "runtime/layers/layer_scope.h"

#include "runtime/base/error.h"
#include "runtime/ops/copy.h"

namespace tsh {

LayerScope::LayerScope(const OpInfo& info, std::initializer_list<const Tensor*> inputs,
                       const Destination& into)
    : OpScope(info, inputs, into) {
  for (size_t i = 0; i < inputs.size(); ++i) list(i, true);
}

Tensor LayerScope::store_as(const Tensor& values, Layout layout, Dtype dtype) {
  return store(values, {std::move(layout), dtype, values.device()}, write());
}

Tensor wide(const Tensor& tensor) { return as_dtype(tensor, arithmetic_dtype(tensor.dtype())); }

Operand wide(const Operand& operand) {
  return operand.is_tensor() ? wide(operand.tensor()) : operand;
}

Tensor packed(const Tensor& tensor, MemoryFormat format) {
  return is_contiguous(tensor.layout(), format) ? tensor : clone(tensor, format);
}

Layout layout_in_format_of(const Tensor& input, IntSpan sizes) {
  return formatted_layout(sizes, suggested_format(input.layout()));
}

Tensor as_one_step(Tensor result, const Tensor& input) {
  result.storage().forget_writes();
  record_step(result, StepKind::kComputed, &input);
  return result;
}

Tensor with_node(std::string_view name, Tensor result) {
  if (autograd::Node* node = autograd::grad_fn(result)) node->name = name;
  return result;
}

void require_float_input(const Tensor& input) {
  if (!is_floating(input.dtype())) refuse_dtype(input.dtype());
}

void require_dtype_of_input(const Tensor& input, const Tensor& other, std::string_view role) {
  if (other.dtype() == input.dtype()) return;
  throw RuntimeError(
      "{} needs one dtype, but the input is {} and {} is {}\nhelp: convert one with .to(dtype)",
      context.operation.name, name_of(input.dtype()), role, name_of(other.dtype()));
}

void require_no_gradient(const OptionalTensor& tensor, std::string_view role) {
  if (!tensor || !autograd::requires_grad(*tensor) || !autograd::is_recording()) return;
  throw RuntimeError("{0} has no derivative for {1}, which requires grad\nhelp: pass {1}.detach()",
                     context.operation.name, role);
}

}  // namespace tsh

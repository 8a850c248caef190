#include "interp/library/numpy/bridge.h"

#include <vector>

#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/numpy_values.h"
#include "runtime/core/facts.h"
#include "runtime/core/transfer.h"
#include "runtime/core/window.h"
#include "runtime/graph/node.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/views.h"

namespace tsh::interp::numpy {
namespace {

[[noreturn]] void refuse_reversed(const Array& array, int axis) {
  const Step* step = &array.memory().provenance();
  while (step->parent && step->parent->facts.reversed.any() &&
         step->parent->facts.storage_id == step->facts.storage_id)
    step = step->parent.get();
  std::vector<Fact> facts = {
      fmt::format(
          "a tensor cannot have a negative stride, and the array's axis {} has one of {} bytes",
          axis, array.layout().stride(axis) * element_size(array.dtype())),
      fact_on("it was reversed without a copy", "made", step->facts.site)};
  if (is_contiguous(array.layout()))
    facts.emplace_back("no index steps along that axis, so ascontiguousarray leaves it as it is");
  throw ValueError(
      Diagnostic(std::move(facts), "pass array.copy(), or reverse the tensor with flip"));
}

void check_convertible(const Tensor& tensor) {
  if (tensor.device() != Device::kCpu) {
    throw TypeError("NumPy cannot see memory on {}\nhelp: copy it with .cpu() first",
                    name_of(tensor.device()));
  }
  if (autograd::requires_grad(tensor) && context.grad_enabled) {
    throw RuntimeError(
        "a tensor that requires grad cannot become an array, as autograd would not follow "
        "it\nhelp: use .detach().numpy(), which still shares the memory");
  }
  require_resolved(tensor);
  if (!exists_in_numpy(tensor.dtype()))
    throw TypeError("NumPy has no {}\nhelp: convert with .float()", name_of(tensor.dtype()));
  tensor.require_in_bounds();
}

}  // namespace

Ref<Array> to_numpy(const Tensor& tensor, bool force) {
  if (tensor.is_sparse())
    throw TypeError("NumPy has no sparse arrays\nhelp: call .to_dense() first");
  if (force) return to_numpy(resolve_signs(on_host(detach(tensor))), false);
  check_convertible(tensor);
  const Tensor memory = shallow_copy(tensor, Counter::kOwn);
  return make_ref<Array>(memory, memory.layout(), to_value(detach(tensor)));
}

Tensor from_numpy(const Array& array) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.layout().stride(axis) < 0) refuse_reversed(array, axis);
  }
  Tensor tensor = shallow_copy(array.memory(), Counter::kOwn);
  tensor.impl().counter->inference = context.inference_mode ? Inference::kYes : Inference::kNo;
  start_window_at(tensor);
  return tensor;
}

}  // namespace tsh::interp::numpy

namespace tsh::interp {

std::optional<Element> numpy_scalar_in(const Value& value) {
  const auto* scalar = value.try_as<numpy::ArrayScalar>();
  return scalar != nullptr ? std::optional(scalar->stored.element) : std::nullopt;
}

bool is_numpy_array(const Value& value) { return value.try_as<numpy::Array>() != nullptr; }

Tensor tensor_on_array(const Value& array) { return numpy::from_numpy(array.as<numpy::Array>()); }

}  // namespace tsh::interp

#include "runtime/ops/composite.h"

#include <vector>

#include "kernels/common/backend.h"
#include "runtime/autograd/recorder.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"

namespace tsh {

Tensor finish_with(const Tensor& values, const Destination& into, Result result, Write write) {
  std::vector<const Tensor*> inputs(write.inputs.begin(), write.inputs.end());
  inputs.push_back(&values);
  write.inputs = inputs;
  return produce(into, std::move(result), write, [&](const WriteGate& gate) {
    copy_elements(gate.backend(), gate.output(), gate.input(inputs.size() - 1));
  });
}

Tensor store_result(const Tensor& result, const Destination& into, const Write& write) {
  if (into.is_fresh()) return result;
  check_recording({&result}, into);
  require_out_dtype(into, result.dtype());
  return finish_with(result, into, {result.layout(), result.dtype(), result.device()}, write);
}

Tensor finish_with(int functor, std::initializer_list<Operand> terms, const Destination& into,
                   Result result, Write write) {
  std::vector<const Tensor*> inputs(write.inputs.begin(), write.inputs.end());
  size_t next = inputs.size();
  for (const Operand& term : terms) {
    if (term.is_tensor()) inputs.push_back(&term.tensor());
  }
  write.inputs = inputs;
  const Dtype arithmetic = arithmetic_dtype(result.dtype);
  return produce(into, std::move(result), write, [&](const WriteGate& gate) {
    std::array<Element, kernels::kMaxOperands> numbers{};
    std::array<kernels::StridedView, kernels::kMaxOperands> views;
    size_t count = 0;
    for (const Operand& term : terms) {
      if (!term.is_tensor()) numbers[count] = term.number().wrapped(arithmetic);
      views[count] = term.is_tensor() ? gate.input(next++) : numbers[count].view();
      ++count;
    }
    gate.backend().pointwise(functor, arithmetic,
                             kernels::plan_loop(gate.output(), {views.data(), count}));
  });
}

Tensor widened(const Tensor& input, Dtype dtype) {
  return as_dtype(as_dtype(input, dtype), arithmetic_dtype(dtype));
}

void check_write(const Destination& into, Result result, const Write& write) {
  if (!into.is_fresh()) const WriteGate never_committed(into, std::move(result), write);
}

Tensor apart_from(const Destination& into, const Tensor& input) {
  return !into.is_fresh() && input.coincides_with(into.tensor()) ? snapshot(input) : input;
}

}  // namespace tsh

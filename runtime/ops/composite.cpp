#include "runtime/ops/composite.h"

#include "kernels/common/backend.h"
#include "runtime/core/uninitialized.h"
#include "runtime/gate/relayout.h"
#include "runtime/ops/copy.h"

namespace tsh {

Tensor composite(OpInfo info, std::initializer_list<const Tensor*> inputs, const Destination& into,
                 const std::function<Tensor(const Tensor& first)>& body) {
  info.gradient = Gradient::kInnerSteps;
  OpScope op(info, inputs, into);
  const Tensor& first = **inputs.begin();
  if (!into.is_in_place()) {
    const Tensor result = op.store(body(first));
    autograd::Node* last = into.is_fresh() ? autograd::grad_fn(result) : nullptr;
    if (last != nullptr && !info.backward.empty()) last->name = info.backward;
    return result;
  }
  // The body may save its input, which the write is about to change.
  const bool is_recorded = std::ranges::any_of(inputs, autograd::is_tracked);
  const Tensor values = body(is_recorded ? clone(first) : first);
  OpScope write_back({info.name, info.backward.empty() ? "CopyBackwards" : info.backward},
                     {&first, &values}, into);
  write_back.derive(0, {}, [](const Backward& /*b*/) { return std::nullopt; });
  write_back.derive(1, {}, pass_through);
  return write_back.store(values, op.write());
}

void resize_out(const Tensor& out, IntSpan sizes) {
  require_strided(out);
  if (same(out.sizes(), sizes)) return;
  if (autograd::requires_grad(out)) {
    throw RuntimeError(
        "out= has sizes {} and would have to be resized to {}, but it requires grad\nhelp: use the "
        "result that {} returns",
        tuple_text(out.sizes()), tuple_text(sizes), context.operation.name);
  }
  change_layout_unversioned(out, {contiguous_layout(sizes), out.offset()});
}

Tensor copy_to_out(const Tensor& result, const Destination& into) {
  if (into.is_fresh()) return result;
  check_out_dtype(into, result.dtype());
  common_device(std::array{&result, &into.tensor()});
  resize_out(into.tensor(), result.sizes());
  return copy_into(into.tensor(), result);
}

Tensor store_functor(OpScope& op, int functor, std::initializer_list<Operand> terms,
                     const Result& result) {
  const Dtype arithmetic = arithmetic_dtype(result.dtype);
  for (const Operand& term : terms) {
    if (term.is_tensor() && !result.layout.empty()) warn_if_uninitialized(term.tensor());
  }
  return op.produce(result, [&](const WriteGate& gate) {
    std::array<Element, kernels::kMaxOperands> numbers{};
    std::array<kernels::StridedView, kernels::kMaxOperands> views;
    size_t count = 0;
    for (const Operand& term : terms) {
      if (!term.is_tensor()) numbers[count] = term.number().wrapped(arithmetic);
      views[count] = term.is_tensor() ? gate.read(term.tensor()) : numbers[count].view();
      ++count;
    }
    gate.backend().pointwise(functor, arithmetic,
                             kernels::plan_loop(gate.output(), {views.data(), count}));
  });
}

ValuesAndIndices store_pair(OpScope& op, const Tensor& values, const Tensor& indices,
                            const Destination& indices_into) {
  if (indices_into.is_fresh()) return {op.store(values), indices};
  Write write = op.write();
  write.allows_expanded = false;
  WriteGate gate(indices_into, {indices.layout(), indices.dtype(), indices.device()}, write);
  Tensor stored = op.store(values);
  if (gate.has_elements()) copy_elements(gate.backend(), gate.output(), gate.read(indices));
  return {std::move(stored), gate.commit(), true};
}

Tensor widened(const Tensor& input, Dtype dtype) {
  return as_dtype(as_dtype(input, dtype), arithmetic_dtype(dtype));
}

}  // namespace tsh

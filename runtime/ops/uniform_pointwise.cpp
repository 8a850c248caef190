#include "runtime/ops/uniform_pointwise.h"

#include "kernels/common/backend.h"
#include "runtime/ops/pointwise_rules.h"

namespace tsh {
namespace {

// The strides along a dimension of size 0 or 1 depend on the other operands; see layout_following.
bool is_strictly_contiguous(const Layout& layout) {
  const IntSpan sizes = layout.sizes();
  const IntSpan strides = layout.strides();
  uint64_t expected = 1;
  for (size_t d = sizes.size(); d-- > 0; expected *= sizes[d]) {
    if (sizes[d] <= 1 || static_cast<uint64_t>(strides[d]) != expected) return false;
  }
  return true;
}

bool is_like(const Tensor& tensor, const Tensor& model) {
  return tensor.is(model) ||
         (tensor.dtype() == model.dtype() && tensor.device() == model.device() &&
          same(tensor.sizes(), model.sizes()) && same(tensor.strides(), model.strides()));
}

bool needs_scope(const Tensor& tensor) {
  return tensor.is_sparse() || (autograd::requires_grad(tensor) && autograd::is_recording());
}

bool absorbs(Dtype dtype, Scalar number) {
  return number.is_floating() ? is_floating(dtype)
                              : !number.is_complex() && !number.is_beyond_int64();
}

template <size_t Arity>
[[gnu::flatten]] std::optional<Tensor> try_with(int functor,
                                                std::span<const Operand, Arity> operands,
                                                const Destination& into) {
  if (!operands[0].is_tensor() || into.is_out() || context.operation.call == 0) return std::nullopt;
  const Tensor& model = operands[0].tensor();
  const PointwiseOp& facts = kPointwiseOps[functor];
  const Dtype dtype = model.dtype();
  if (!facts.accepted.contains(dtype) || arithmetic_dtype(dtype) != dtype || needs_scope(model) ||
      (facts.has(kernels::trait::kDivides) && !is_floating(dtype)) ||
      !is_strictly_contiguous(model.layout()) || (into.is_in_place() && !into.tensor().is(model)))
    return std::nullopt;

  std::array<const Tensor*, Arity> tensors = {&model};
  Element number;
  const bool has_number = !operands.back().is_tensor();
  if (has_number) {
    if (!absorbs(dtype, operands.back().number())) return std::nullopt;
    number = operands.back().number().wrapped(dtype);
  } else if constexpr (Arity == 2) {
    tensors[1] = &operands[1].tensor();
    if (!is_like(*tensors[1], model) || needs_scope(*tensors[1])) return std::nullopt;
  }
  const Dtype result = facts.has(kernels::trait::kPredicate) ? Dtype::kBool : dtype;
  const Write write = {facts.info.write, TensorRefs(tensors).first(has_number ? 1 : Arity)};
  return produce(
      into, {{model.layout(), 0}, result, model.device()}, write, [&](const WriteGate& gate) {
        std::array<kernels::StridedView, Arity> views = {gate.input(0)};
        if constexpr (Arity == 2) views[1] = has_number ? number.view() : gate.input(1);
        gate.backend().pointwise(functor, dtype,
                                 kernels::plan_flat_loop(model.numel(), gate.output(), views));
      });
}

}  // namespace

std::optional<Tensor> try_uniform_pointwise(int functor, std::span<const Operand> operands,
                                            const Destination& into) {
  if (operands.size() == 2) return try_with(functor, operands.first<2>(), into);
  return operands.size() == 1 ? try_with(functor, operands.first<1>(), into) : std::nullopt;
}

}  // namespace tsh

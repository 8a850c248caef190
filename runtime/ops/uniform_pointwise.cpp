#include "runtime/ops/uniform_pointwise.h"

#include "kernels/common/backend.h"
#include "runtime/ops/pointwise_rules.h"

namespace tsh {
namespace {

bool needs_scope(const Tensor& tensor) {
  return tensor.is_sparse() || (autograd::requires_grad(tensor) && autograd::is_recording());
}

// Whether a tensor of `dtype` keeps that dtype when it is combined with `number`.
bool absorbs(Dtype dtype, Scalar number) {
  if (number.is_floating()) return is_floating(dtype);
  return dtype != Dtype::kBool && !number.is_complex() && !number.is_beyond_int64();
}

// Whether `other` can be combined with `model` without promotion, broadcasting or autograd.
bool suits(const Operand& other, const Tensor& model) {
  if (!other.is_tensor()) return absorbs(model.dtype(), other.number());
  const Tensor& tensor = other.tensor();
  return tensor.is(model) ||
         (tensor.dtype() == model.dtype() && tensor.device() == model.device() &&
          same(tensor.sizes(), model.sizes()) && !needs_scope(tensor));
}

bool has_strides_of(const Operand& other, const Tensor& model) {
  return !other.is_tensor() || other.tensor().is(model) ||
         same(other.tensor().strides(), model.strides());
}

template <size_t Arity>
[[gnu::flatten, gnu::noinline]] Tensor run_uniform(int functor, std::span<const Operand> operands,
                                                   const Destination& into, bool is_flat) {
  const Tensor& model = operands[0].tensor();
  const PointwiseOp& facts = kPointwiseOps[functor];
  const Dtype dtype = model.dtype();
  const Operand& last = operands[Arity - 1];
  Element number = last.is_tensor() ? Element() : last.number().wrapped(dtype);
  const std::array tensors = {&model, tensor_in(last)};
  const TensorRefs given = TensorRefs(tensors).first(last.is_tensor() ? Arity : 1);
  const Write write = {facts.info.write, given, given};
  const Result result = {{model.layout(), 0},
                         facts.has(kernels::trait::kPredicate) ? Dtype::kBool : dtype,
                         model.device()};
  return produce(into, result, write, [&](const WriteGate& gate) {
    const std::array views = {gate.input(0), Arity == 1         ? kernels::StridedView()
                                             : last.is_tensor() ? gate.input(1)
                                                                : number.view()};
    const std::span inputs = std::span(views).template first<Arity>();
    gate.backend().pointwise(functor, dtype,
                             is_flat ? kernels::plan_flat_loop(model.numel(), gate.output(), inputs)
                                     : kernels::plan_loop(gate.output(), inputs));
  });
}

}  // namespace

[[gnu::flatten]] Uniformity uniformity_of(int functor, std::span<const Operand> operands,
                                          const Destination& into) {
  if (operands.size() > 2 || !operands[0].is_tensor() || into.is_out() ||
      context.operation.call == 0)
    return Uniformity::kNone;
  const Tensor& model = operands[0].tensor();
  const PointwiseOp& facts = kPointwiseOps[functor];
  const Dtype dtype = model.dtype();
  if (!facts.accepted.contains(dtype) || arithmetic_dtype(dtype) != dtype || needs_scope(model) ||
      (facts.has(kernels::trait::kDivides) && !is_floating(dtype)) ||
      !suits(operands.back(), model) || (into.is_in_place() && !into.tensor().is(model)))
    return Uniformity::kNone;
  if (is_strictly_contiguous(model.layout()) && has_strides_of(operands.back(), model))
    return Uniformity::kFlat;
  return into.is_in_place() ? Uniformity::kStrided : Uniformity::kNone;
}

Tensor uniform_pointwise(int functor, std::span<const Operand> operands, const Destination& into,
                         Uniformity uniformity) {
  const bool is_flat = uniformity == Uniformity::kFlat;
  return operands.size() == 2 ? run_uniform<2>(functor, operands, into, is_flat)
                              : run_uniform<1>(functor, operands, into, is_flat);
}

}  // namespace tsh

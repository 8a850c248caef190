#include "runtime/ops/bernoulli.h"

#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"

namespace tsh {
namespace {

constexpr OpInfo kBernoulli = {
    "bernoulli", "BernoulliBackward0", {.effect = Effect::kRandom, .refuses = Refuses::kNothing}};

void check_probability(double p) {
  if (!(p >= 0 && p <= 1))
    throw RuntimeError(
        "a probability must be from 0 to 1, not {}\nhelp: clamp it, or apply sigmoid", p);
}

Operand checked_probabilities(const Operand& p, const Result& result) {
  if (!p.is_tensor()) {
    check_probability(p.number().to_double());
    return p;
  }
  const Tensor& each = p.tensor();
  if (!broadcasts_to(each.sizes(), result.layout.sizes())) {
    throw RuntimeError("probabilities of sizes {} do not broadcast to the tensor's sizes {}",
                       tuple_text(each.sizes()), tuple_text(result.layout.sizes()));
  }
  if (!is_floating(each.dtype())) refuse_dtype(each.dtype());
  if (!result.layout.empty() && each.device() != Device::kMeta) {
    check_probability(item(least(each)).to_double());
    check_probability(item(greatest(each)).to_double());
  }
  return as_dtype(on_device(each, result.device), arithmetic_dtype(each.dtype()));
}

// PyTorch compares one uniform number with p for each element, in the order of memory. The number
// is a double unless p is a tensor of narrower floats.
Tensor store_bernoulli(OpScope& op, const Operand& p, Result result, RandomStream& stream) {
  const Operand threshold = checked_probabilities(p, result);
  const Layout layout = layout_like(result.layout);
  const TensorOptions options = {p.is_tensor() ? threshold.dtype() : Dtype::kFloat64,
                                 result.device};
  return op.produce(result, {kBernoulli.write}, [&](const WriteGate& gate) {
    const Tensor outcomes = lt(rand(layout, options, stream), threshold);
    copy_elements(gate.backend(), gate.output(), gate.read(outcomes));
  });
}

}  // namespace

Tensor bernoulli(const Tensor& model, const Operand& p, RandomStream& stream, Destination into) {
  OpScope op(p.is_tensor() ? kBernoulli : kBernoulli.with_backward(""), {&model}, into);
  const bool keeps_layout = into.is_out() && same(into.tensor().sizes(), model.sizes());
  return store_bernoulli(op, p,
                         {keeps_layout ? into.tensor().layout() : contiguous_layout(model.sizes()),
                          into.is_out() ? into.tensor().dtype() : model.dtype(), model.device()},
                         stream);
}

Tensor fill_bernoulli(const Tensor& destination, const Operand& p, RandomStream& stream) {
  OpScope op(kBernoulli.with_backward(p.is_tensor() ? "BernoulliBackward1" : "BernoulliBackward2"),
             {&destination, tensor_in(p)}, Destination::in_place(destination));
  return store_bernoulli(op, p, {destination.layout(), destination.dtype(), destination.device()},
                         stream);
}

}  // namespace tsh

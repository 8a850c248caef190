// softmax and log_softmax, which statistics.h declares.

#include "kernels/common/backend.h"
#include "runtime/core/uninitialized.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/formula.h"
#include "runtime/ops/statistics.h"

namespace tsh {
namespace {

namespace k = kernels;

// PyTorch reads a whole line before it writes that line, so out= may be the input itself.
constexpr OpInfo kSoftmax = {.name = "softmax",
                             .backward = "SoftmaxBackward0",
                             .write = {.refuses = Refuses::kNothing,
                                       .may_be_output = MayBeOutput::kFirst,
                                       .uses_every_element = true},
                             .out_with_grad = OutWithGrad::kRecordWithoutDerivative};

// One kernel, which keeps each row in the cache, in place of five passes.
Tensor fused_softmax(bool in_logs, const Tensor& input, int dim) {
  warn_if_uninitialized(input);
  const Layout layout = contiguous_layout(input.sizes());
  const Tensor rows = is_contiguous(input.layout()) ? input : copy_as(input, layout, input.dtype());
  return produce({}, {layout, rows.dtype(), rows.device()}, {{}, std::array{&rows}},
                 [&](const WriteGate& gate) {
                   gate.backend().fused()->softmax(gate.output(), gate.input(0), dim, in_logs);
                 });
}

// The greatest element is taken off first, so that exp cannot overflow.
Tensor softmax_or_log(bool in_logs, const Tensor& input, int64_t dim, const Destination& into) {
  OpScope op(in_logs ? kSoftmax.with_backward("LogSoftmaxBackward0") : kSoftmax, {&input}, into);
  op.derive(0, {kResult}, [in_logs, dim](const Backward& b) {
    const IntSpan line(&dim, 1);
    const Tensor grad = widened(b.grad, b.grad.dtype());
    const Tensor result = widened(b[0], b.grad.dtype());
    return in_logs ? grad - unary<k::Exp>(result) * sum(grad, line, true)
                   : result * (grad - sum(grad * result, line, true));
  });

  const DimVector along = {wrap_dim(dim, input.rank())};
  const Result result = {contiguous_layout(input.sizes()), input.dtype(), input.device()};
  if (input.numel() == 0) return op.store(input, result, op.write());
  require_floats(input.dtype(), kNotImplementedError);
  const Tensor wide = widened(input, input.dtype());
  if (has_fused_kernels(wide) && wide.rank() > 0)
    return op.store(
        as_dtype(fused_softmax(in_logs, wide, wrap_dim(dim, wide.rank())), input.dtype()));
  const Tensor shifted = wide - amax(wide, along, true);
  const Tensor powers =
      unary<k::Exp>(shifted, in_logs ? Destination() : Destination::in_place(shifted));
  const Tensor total = sum(powers, along, true);
  const auto finish = [&](int functor, const Tensor& left, const Tensor& right) {
    return store_functor(op, functor, {left, right}, result);
  };
  if (in_logs) return finish(kFunctor<k::Subtract>, shifted, unary<k::Log>(total));
  // PyTorch multiplies by the reciprocal along the last dimension and else divides, which shows in
  // the last bit.
  return along[0] == input.rank() - 1
             ? finish(kFunctor<k::Multiply>, powers, unary<k::Reciprocal>(total))
             : finish(kFunctor<k::Divide>, powers, total);
}

}  // namespace

Tensor softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype, Destination into) {
  return softmax_or_log(false, as_dtype(input, dtype.value_or(input.dtype())), dim, into);
}

Tensor log_softmax(const Tensor& input, int64_t dim, std::optional<Dtype> dtype, Destination into) {
  return softmax_or_log(true, as_dtype(input, dtype.value_or(input.dtype())), dim, into);
}

}  // namespace tsh

#include "runtime/ops/special_sums.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/formula.h"
#include "runtime/ops/number_parts.h"
#include "runtime/ops/reduced_over.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kNanSum = {"nansum", "NansumBackward0", kReducingWrite};
constexpr OpInfo kLogSumExp = {
    "logsumexp",
    "LogsumexpBackward0",
    {.refuses = Refuses::kNothing, .out_dtype = OutDtype::kCastable, .uses_every_element = true}};

// The greatest element is taken off first, so that exp cannot overflow.
Tensor log_of_summed_powers(const Tensor& x, IntSpan dims, bool keepdim) {
  if (x.numel() == 0) return unary<k::Log>(sum(x, dims, keepdim));
  const Tensor highest = amax(x, dims, true);
  const Tensor shift = where(unary<k::IsInf>(highest), 0, highest);
  const Tensor total = sum(unary<k::Exp>(x - shift), dims, keepdim);
  return unary<k::Log>(total) + reshape(shift, total.sizes());
}

}  // namespace

Tensor nansum(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
              Destination into) {
  OpScope op(kNanSum, {&input}, into);
  const ReducedOver over(input, dims);
  op.derive(0, {input}, [=](const Backward& b) { return over.aligned(b.grad) * eq(b[0], b[0]); });
  if (!is_floating(input.dtype())) return op.finish(sum(input, dims, keepdim, dtype, into));
  if (into.is_out() && !dtype && !is_floating(into.tensor().dtype()) && input.numel() > 0)
    refuse_dtype(into.tensor().dtype(), "give an out= tensor of floats, or pass dtype=");
  // Integers have no infinity either.
  const Tensor terms = dtype && !is_floating(*dtype) ? nan_to_num(input, {}, {}, {})
                                                     : where(eq(input, input), input, 0);
  return op.finish(sum(terms, dims, keepdim, dtype, into));
}

Tensor nanmean(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
               Destination into) {
  for (const Dtype given : {input.dtype(), dtype.value_or(input.dtype())}) {
    if (is_floating(given)) continue;
    throw RuntimeError("nanmean needs floats, but got {}\nhelp: convert with .float()",
                       name_of(given));
  }
  const Tensor count = sum(eq(input, input), dims, keepdim);
  const Tensor total = nansum(input, dims, keepdim, dtype, into);
  return binary<k::Divide>(total, count, into.is_out() ? Destination::in_place(total) : into);
}

Tensor logsumexp(const Tensor& input, IntSpan dims, bool keepdim, Destination into) {
  OpScope op(kLogSumExp, {&input}, into);
  const ReducedOver over(input, dims);
  op.derive(0, {input, kResult}, [=](const Backward& b) {
    return over.aligned(b.grad) * unary<k::Exp>(b[0] - over.aligned(b[1]));
  });
  if (dims.empty() && !keepdim && input.rank() > 0 && input.numel() > 0) {
    throw RuntimeError(
        "logsumexp got no dimensions to reduce in sizes {}\nhelp: use x.flatten().logsumexp(0)",
        tuple_text(input.sizes()));
  }
  const Dtype dtype = float_dtype_for({input});
  const Tensor values = log_of_summed_powers(widened(input, dtype), dims, keepdim);
  return op.store(values, {contiguous_layout(values.sizes()), dtype, input.device()}, op.write());
}

}  // namespace tsh

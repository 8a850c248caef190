#include "runtime/ops/scan.h"

#include "kernels/common/backend.h"
#include "runtime/autograd/recorder.h"
#include "runtime/core/error.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/rearrange.h"

namespace tsh {

Tensor cumsum(const Tensor& input, int64_t dim, std::optional<Dtype> wanted, Destination into) {
  check_recording({&input}, into);
  const int d = wrap_dim(dim, input.rank());
  const Dtype natural = is_floating(input.dtype()) ? input.dtype() : Dtype::kInt64;
  const Dtype dtype = wanted.value_or(into.is_fresh() ? natural : into.tensor().dtype());
  require_out_dtype(into, dtype);
  Recorder recorder("CumsumBackward0", {&input}, into);
  recorder.derive(0, {}, [d](const Backward& b) {
    return flip(cumsum(flip(b.grad, DimVector{d}), d), DimVector{d});
  });
  if (dtype == Dtype::kBool && input.rank() > 0 && input.numel() > 0)
    throw NotImplementedError("cumsum cannot add up in bool; x.cumsum(dim) counts in int64");

  const Tensor terms = apart_from(into, as_dtype(input, dtype));
  const std::array inputs = {&terms};
  const Write write = {.effect = Effect::kMixing, .inputs = inputs};
  return recorder.finish(produce(into, {contiguous_layout(input.sizes()), dtype, input.device()},
                                 write, [&](const WriteGate& gate) {
                                   if (input.rank() == 0)
                                     return copy_elements(gate.backend(), gate.output(),
                                                          gate.input(0));
                                   gate.backend().cumulative_sum(gate.output(), gate.input(0), d);
                                 }));
}

}  // namespace tsh

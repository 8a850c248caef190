#include "runtime/ops/scan.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/rearrange.h"

namespace tsh {

constexpr OpInfo kCumsum = {"cumsum",
                            "CumsumBackward0",
                            {.may_be_output = MayBeOutput::kFirst, .uses_every_element = true}};

Tensor cumsum(const Tensor& input, int64_t dim, std::optional<Dtype> wanted, Destination into) {
  OpScope op(kCumsum, {&input}, into);
  const int d = wrap_dim(dim, input.rank());
  const Dtype natural = is_floating(input.dtype()) ? input.dtype() : Dtype::kInt64;
  const Dtype dtype = wanted.value_or(into.is_fresh() ? natural : into.tensor().dtype());
  op.derive(0, {}, [d](const Backward& b) {
    return flip(cumsum(flip(b.grad, DimVector{d}), d), DimVector{d});
  });
  if (dtype == Dtype::kBool && input.rank() > 0 && input.numel() > 0)
    throw NotImplementedError("cumsum cannot add up in bool; x.cumsum(dim) counts in int64");

  const Tensor terms = as_dtype(input, dtype);
  return op.produce({contiguous_layout(input.sizes()), dtype, input.device()},
                    {kCumsum.write, std::array{&terms}}, [&](const WriteGate& gate) {
                      if (input.rank() == 0)
                        return copy_elements(gate.backend(), gate.output(), gate.input(0));
                      gate.backend().cumulative_sum(gate.output(), gate.input(0), d);
                    });
}

}  // namespace tsh

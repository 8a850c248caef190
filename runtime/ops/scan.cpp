#include "runtime/ops/scan.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/rearrange.h"

namespace tsh {
namespace {

constexpr WritePolicy kScanWrite = {.may_be_output = MayBeOutput::kFirst,
                                    .uses_every_element = true};
constexpr OpInfo kCumsum = {"cumsum", "CumsumBackward0", kScanWrite};
constexpr OpInfo kCumprod = {"cumprod", "CumprodBackward0", kScanWrite};

using ScanKernel = decltype(&kernels::Backend::cumulative_sum);

Tensor scan_with(ScanKernel kernel, OpScope& op, const Tensor& input, int dim,
                 std::optional<Dtype> wanted) {
  const Dtype natural = is_floating(input.dtype()) ? input.dtype() : Dtype::kInt64;
  const Dtype dtype = wanted.value_or(op.into().is_fresh() ? natural : op.into().tensor().dtype());
  if (dtype == Dtype::kBool && input.rank() > 0 && input.numel() > 0)
    refuse_dtype(dtype, "leave out dtype=, and it computes in int64");

  const Tensor terms = as_dtype(input, dtype);
  return op.produce({contiguous_layout(input.sizes()), dtype, input.device()},
                    {kScanWrite, std::array{&terms}}, [&](const WriteGate& gate) {
                      if (input.rank() == 0)
                        return copy_elements(gate.backend(), gate.output(), gate.input(0));
                      (gate.backend().*kernel)(gate.output(), gate.input(0), dim);
                    });
}

Tensor cumsum_from_end(const Tensor& input, int dim) {
  return flip(cumsum(flip(input, DimVector{dim}), dim), DimVector{dim});
}

// Up to a line's first zero, a factor can be divided out of the products. That zero is left out of
// them instead, and the factors after it have no effect.
Tensor through_cumprod(const Backward& b, int dim) {
  if (b.sizes.empty() || b.sizes[dim] == 1) return b.grad;
  const Tensor& factors = b[0];
  const Tensor grad = as_dtype(b.grad, factors.dtype());
  const Tensor is_zero = eq(factors, 0);
  const Tensor zeros_so_far = cumsum(is_zero, dim);
  const Tensor is_before = eq(zeros_so_far, 0);
  const Tensor is_first = both(is_zero, eq(zeros_so_far, 1));
  const Tensor without_first =
      where(eq(zeros_so_far, 1), grad * cumprod(where(is_first, 1, factors), dim), 0);
  return where(is_before, cumsum_from_end(where(is_before, grad * b[1], 0), dim) / factors,
               where(is_first, cumsum_from_end(without_first, dim), 0));
}

}  // namespace

Tensor cumsum(const Tensor& input, int64_t dim, std::optional<Dtype> dtype, Destination into) {
  OpScope op(kCumsum, {&input}, into);
  const int d = wrap_dim(dim, input.rank());
  op.derive(0, {}, [d](const Backward& b) { return cumsum_from_end(b.grad, d); });
  return scan_with(&kernels::Backend::cumulative_sum, op, input, d, dtype);
}

Tensor cumprod(const Tensor& input, int64_t dim, std::optional<Dtype> dtype, Destination into) {
  OpScope op(kCumprod, {&input}, into);
  const int d = wrap_dim(dim, input.rank());
  op.derive(0, {input, kResult}, [d](const Backward& b) { return through_cumprod(b, d); });
  return scan_with(&kernels::Backend::cumulative_product, op, input, d, dtype);
}

}  // namespace tsh

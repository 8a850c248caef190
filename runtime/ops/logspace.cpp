#include "runtime/ops/logspace.h"

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"

namespace tsh {

constexpr OpInfo kLogspace = {.name = "logspace",
                              .out_with_grad = OutWithGrad::kRecordWithoutDerivative};

Tensor logspace(Scalar start, Scalar end, int64_t steps, double base, const TensorOptions& options,
                Destination into) {
  OpScope op(kLogspace, {}, into);
  if (steps < 0) throw RuntimeError("logspace cannot make {} steps\nhelp: give 0 or more", steps);
  const Dtype dtype = options.like(into).dtype_or_float();
  const Result result = sequence_result(steps, dtype, options, into);
  if (steps <= 1) {
    const double first = steps == 1 ? std::pow(base, start.to_double()) : 0;
    return op.finish(full(result.layout, first, {dtype, result.device}, into));
  }
  if (dtype == Dtype::kBool) refuse_dtype(dtype, "make numbers and compare them");
  // PyTorch rounds the ends to the result's dtype, and computes the rest in double.
  const Tensor exponents = linspace(start.checked(dtype).number(), end.checked(dtype).number(),
                                    steps, {Dtype::kFloat64, result.device});
  return op.store(view(pow(base, exponents), result.layout.sizes()), result, op.write());
}

}  // namespace tsh

#pragma once

#include <optional>

#include "runtime/layers/layer_scope.h"
#include "runtime/ops/reduce.h"

namespace tsh {

// `shape` is the last sizes of the input, over which these normalize.
Tensor layer_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps);
Tensor rms_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                std::optional<double> eps);

// F.normalize: divides by the p-norm along `dims`, or by `eps` if that is greater.
Tensor to_unit_norm(const Tensor& input, double p, ReducedDims dims, double eps,
                    Destination into = {});

}  // namespace tsh

#pragma once

#include <optional>

#include "runtime/layers/layer_scope.h"
#include "runtime/ops/reduce.h"

namespace tsh {

// Each tensor has one element for each channel.
struct BatchNormOptions {
  OptionalTensor running_mean;
  OptionalTensor running_var;
  OptionalTensor weight;
  OptionalTensor bias;
  bool training = false;
  double momentum = 0.1;
  double eps = 1e-5;
};

// In training, it updates the running statistics without bumping their versions, as PyTorch does.
Tensor batch_norm(const Tensor& input, const BatchNormOptions& options);

// `shape` is the last sizes of the input, over which these normalize.
Tensor layer_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps);
Tensor rms_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                std::optional<double> eps);

// F.normalize: divides by the p-norm along `dims`, or by `eps` if that is greater.
Tensor to_unit_norm(const Tensor& input, double p, ReducedDims dims, double eps,
                    Destination into = {});

}  // namespace tsh

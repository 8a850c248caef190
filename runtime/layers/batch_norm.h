#pragma once

#include "runtime/layers/layer_scope.h"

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

}  // namespace tsh

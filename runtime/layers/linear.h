#pragma once

#include "runtime/layers/layer_scope.h"

namespace tsh {

// input @ weight.T + bias.
Tensor linear(const Tensor& input, const Tensor& weight, const OptionalTensor& bias);

}  // namespace tsh

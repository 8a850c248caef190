#pragma once

// The pointwise layers that are not also methods of a tensor.

#include <string_view>

#include "runtime/gate/write.h"

namespace tsh {

Tensor leaky_relu(const Tensor& input, double negative_slope, Destination into = {});
Tensor elu(const Tensor& input, double alpha, Destination into = {});
// `approximate` is "none" or "tanh".
Tensor gelu(const Tensor& input, std::string_view approximate);
Tensor silu(const Tensor& input, Destination into = {});
Tensor softplus(const Tensor& input, double beta, double threshold);

// Returns `input` itself if nothing can be dropped.
Tensor dropout(const Tensor& input, double p, bool training, Destination into = {});

}  // namespace tsh

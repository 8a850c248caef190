#pragma once

// Each row of the input is a variable, and each column an observation. These take PyTorch's steps,
// which are recorded.

#include <optional>

#include "runtime/core/tensor.h"

namespace tsh {

// `counts` says how often each observation was made, and `weights` how much it matters.
Tensor cov(const Tensor& input, int64_t correction, const std::optional<Tensor>& counts,
           const std::optional<Tensor>& weights);
Tensor corrcoef(const Tensor& input);

}  // namespace tsh

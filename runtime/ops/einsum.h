#pragma once

#include <span>
#include <string_view>

#include "runtime/core/tensor.h"

namespace tsh {

// Takes the steps that PyTorch takes without opt_einsum, multiplying from left to right. So the
// result is a view of a single operand of which nothing is summed, and else has PyTorch's strides.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);

}  // namespace tsh

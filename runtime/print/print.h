#pragma once

// Tensors as text, exactly as PyTorch prints them.

#include <cstdint>
#include <string>

#include "runtime/core/context.h"
#include "runtime/core/tensor.h"

namespace tsh {

// Shortening each dimension still leaves a vast number of elements if the rank is high.
inline constexpr int64_t kMaxPrintedElements = 50'000'000;

int64_t printed_element_count(const Tensor& tensor, const PrintOptions& options);
std::string to_string(const Tensor& tensor, const PrintOptions& options = context.print_options);

}  // namespace tsh

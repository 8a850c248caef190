#pragma once

// Tensors as text, exactly as PyTorch prints them.

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/core/tensor.h"

namespace tsh {

struct PrintOptions {
  int precision = 4;
  double threshold = 1000;  // With more elements than this, only the edges are shown.
  int64_t edge_items = 3;
  int64_t line_width = 80;
  std::optional<bool> scientific;  // Unset: chosen by the range of the values.
};

inline PrintOptions print_options;

// Goes without saying. Unlike the default device, a script cannot change it.
inline Device unprinted_device = Device::kCpu;

// Shortening each dimension still leaves a vast number of elements if the rank is high.
inline constexpr int64_t kMaxPrintedElements = 50'000'000;

int64_t printed_element_count(const Tensor& tensor, const PrintOptions& options = print_options);
std::string to_string(const Tensor& tensor, const PrintOptions& options = print_options);

}  // namespace tsh

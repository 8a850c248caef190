#pragma once

#include <string_view>
#include <variant>

#include "runtime/layers/layer_scope.h"

namespace tsh {

// Each list has one number for all the dimensions that the kernel slides along, or one for each.
struct ConvolutionOptions {
  int rank;  // How many those dimensions are: 1 or 2.
  IntSpan stride;
  std::variant<IntSpan, std::string_view> padding;  // Or "valid" or "same".
  IntSpan dilation;
  int64_t groups;
};

// The input may lack the batch dimension.
Tensor convolution(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                   const ConvolutionOptions& options);

}  // namespace tsh

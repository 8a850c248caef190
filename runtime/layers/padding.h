#pragma once

// `amounts` come in pairs, before and after, from the last dimension backwards. A negative one
// cuts.

#include <optional>
#include <string_view>

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// `mode` is "constant", "reflect", "replicate" or "circular". Only the first takes a value.
Tensor pad(const Tensor& input, IntSpan amounts, std::string_view mode,
           std::optional<double> value);
Tensor pad_with(const Tensor& input, IntSpan amounts, Scalar value);

}  // namespace tsh

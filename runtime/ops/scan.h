#pragma once

#include <cstdint>
#include <optional>

#include "runtime/gate/write.h"

namespace tsh {

// The input is first converted to the result's dtype, which for integers and bools is int64.
Tensor cumsum(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
              Destination into = {});
Tensor cumprod(const Tensor& input, int64_t dim, std::optional<Dtype> dtype = {},
               Destination into = {});

}  // namespace tsh

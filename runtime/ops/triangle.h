#pragma once

#include <cstdint>

#include "runtime/gate/write.h"

namespace tsh {

// Zero each matrix above (tril) or below (triu) the chosen diagonal. In place, they store to the
// zeroed elements alone, in storage order, whatever the strides are.
Tensor tril(const Tensor& input, int64_t diagonal, Destination into = {});
Tensor triu(const Tensor& input, int64_t diagonal, Destination into = {});

}  // namespace tsh

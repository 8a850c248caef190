#pragma once

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// The value of a tensor that has exactly one element.
Scalar item(const Tensor& tensor);

}  // namespace tsh

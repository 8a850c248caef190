#pragma once

#include <string>

#include "runtime/core/tensor.h"
#include "runtime/geometry/view_layout.h"

namespace tsh {

// For the error of view: which line gave `tensor` the strides that keep `dims` from merging.
std::string origin_of_strides(const Tensor& tensor, UnmergeableDims dims);

}  // namespace tsh

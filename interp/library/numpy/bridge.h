#pragma once

// One memory, seen as a tensor and as an array.

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

// With `force`, what stands in the way is detached, moved or resolved, which may copy.
Ref<Array> to_numpy(const Tensor& tensor, bool force);
Tensor from_numpy(const Array& array);

}  // namespace tsh::interp::numpy

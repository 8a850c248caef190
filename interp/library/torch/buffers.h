#pragma once

// Tensors on the memory of Python's bytearray.

#include <cstdint>

#include "interp/values/value.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

// A negative `count` takes all the elements from byte `offset` on. Bytes, which must not change,
// are copied.
Tensor frombuffer(const Value& buffer, Dtype dtype, int64_t count, int64_t offset,
                  bool requires_grad);

}  // namespace tsh::interp

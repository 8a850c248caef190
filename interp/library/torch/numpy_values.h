#pragma once

// NumPy's values, as torch's functions take them. Defined in numpy/bridge.cpp.

#include <optional>

#include "interp/values/value.h"
#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

std::optional<Element> numpy_scalar_in(const Value& value);
bool is_numpy_array(const Value& value);
Tensor tensor_on_array(const Value& array);  // torch.from_numpy

}  // namespace tsh::interp

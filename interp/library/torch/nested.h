#pragma once

// Between tensors and nested lists of numbers.

#include "interp/values/value.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {

// torch.tensor of a number, or of lists, tuples and ranges of numbers and one-element tensors.
Tensor from_nested_lists(const Value& data, const TensorOptions& options);

Value to_nested_lists(const Tensor& tensor);

}  // namespace tsh::interp

#pragma once

// Copying elements: between tensors, into new ones, to other dtypes and devices, and to the host.

#include <optional>

#include "runtime/gate/op_scope.h"

namespace tsh {

// copy_: `source` broadcasts to `destination`, and may have another dtype or device.
Tensor copy_into(const Tensor& destination, const Tensor& source);

Tensor clone(const Tensor& input, MemoryFormat format = MemoryFormat::kPreserve);
// A copy with the given dense layout, of the input's sizes.
Tensor copy_as(const Tensor& input, Layout layout, Dtype dtype, StepKind kind = StepKind::kCopy);

// These return `input` itself when there is nothing to do.
Tensor contiguous(const Tensor& input, MemoryFormat format = MemoryFormat::kContiguous);

struct Conversion {
  std::optional<Dtype> dtype;
  std::optional<Device> device;
  MemoryFormat format = MemoryFormat::kPreserve;
  bool copy = false;
};

Tensor to(const Tensor& input, const Conversion& conversion);
// For an operation's own use: it leaves no trace in the input's history.
Tensor as_dtype(const Tensor& input, Dtype dtype);

// The value of a tensor that has exactly one element.
Scalar item(const Tensor& tensor);

}  // namespace tsh

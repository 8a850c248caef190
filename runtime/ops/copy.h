#pragma once

// Copying elements: between tensors, into new ones, and to other dtypes and devices.

#include <optional>

#include "runtime/alias/write_gate.h"

namespace tsh {

// copy_: `source` broadcasts to `destination`, and may have another dtype or device.
Tensor copy_into(const Tensor& destination, const Tensor& source);

Tensor clone(const Tensor& input, MemoryFormat format = MemoryFormat::kPreserve);
// A copy with the given dense layout, of the input's sizes.
Tensor copy_as(const Tensor& input, Layout layout, Dtype dtype, StepKind kind = StepKind::kCopy);
// A contiguous copy of the elements in index order, under `sizes`.
Tensor reshaped_copy(const Tensor& input, IntSpan sizes, StepKind kind);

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

// For kernels that the gate runs: one copy between parts of their operands.
void copy_elements(kernels::Backend& backend, const kernels::StridedView& to,
                   const kernels::StridedView& from);

}  // namespace tsh

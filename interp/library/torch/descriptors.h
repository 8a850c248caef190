#pragma once

// The values that describe a tensor: dtypes, memory formats, its layout kind and devices.

#include <optional>

#include "interp/values/module.h"
#include "runtime/core/device.h"
#include "runtime/geometry/layout.h"

namespace tsh::interp {

Value to_value(Dtype dtype);
Value to_value(Device device);
Value strided_layout();
Value sparse_coo_layout();

// Python's float, int and bool stand for dtypes too.
std::optional<Dtype> find_dtype(const Value& value);
std::optional<MemoryFormat> find_memory_format(const Value& value);

// A torch.device, a str or a GPU's number.
bool names_device(const Value& value);
// Raises unless tensors can be put there.
Device usable_device(const Value& value);

// The constants, and their classes.
void define_descriptors(Module& torch);

}  // namespace tsh::interp

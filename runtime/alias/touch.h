#pragma once

#include "runtime/alias/overlap.h"
#include "runtime/alias/write_log.h"

namespace tsh {

inline Footprint footprint_of(const Layout& layout, Dtype dtype) {
  return {layout.sizes(), layout.strides(), layout.offset, element_size(dtype)};
}

// Whether a write set some byte of `other`, which lies in the same storage.
Answer touches(const WriteRecord& write, const Footprint& other);

}  // namespace tsh

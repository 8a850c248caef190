#pragma once

#include "runtime/core/write_log.h"
#include "runtime/geometry/overlap.h"

namespace tsh {

inline Footprint footprint_of(const Layout& layout, Dtype dtype) {
  return layout.footprint(element_size(dtype));
}

// Whether a write set some byte of `other`, which lies in the same storage.
Answer overwrites(const WriteRecord& write, const Footprint& other);

}  // namespace tsh

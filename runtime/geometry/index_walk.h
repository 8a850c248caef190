#pragma once

#include <cstdint>

#include "runtime/geometry/dims.h"

namespace tsh {

// Steps `index` to the next one in row-major order. Returns false after the last.
inline bool advance(DimVector& index, IntSpan sizes) {
  for (size_t d = sizes.size(); d-- > 0;) {
    if (++index[d] < sizes[d]) return true;
    index[d] = 0;
  }
  return false;
}

// Calls `visit(index)` in row-major order for as long as it returns true. This is for printing and
// explaining; kernels have loop plans.
template <typename Visitor>
void walk_indices(IntSpan sizes, Visitor visit) {
  if (std::ranges::find(sizes, 0) != sizes.end()) return;
  DimVector index(sizes.size(), 0);
  while (visit(IntSpan(index)) && advance(index, sizes)) {
  }
}

// The index that comes `position`th in row-major order.
inline DimVector index_at(int64_t position, IntSpan sizes) {
  DimVector index(sizes.size(), 0);
  for (size_t d = sizes.size(); d-- > 0; position /= sizes[d]) index[d] = position % sizes[d];
  return index;
}

// The index into `sizes` that broadcasting turns into `index`.
inline DimVector before_broadcast(IntSpan index, IntSpan sizes) {
  DimVector own = index.last(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) own[d] = std::min(own[d], sizes[d] - 1);
  return own;
}

}  // namespace tsh

#pragma once

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// Writes, for each line of `input` along `dim`, the positions of its elements in sorted order.
// Equal elements keep their order, -0 equals 0, and NaN is greatest.
//
// `positions` is int64, has at least one element and shares no byte with `input`. Along `dim` it
// may be the shorter, and then gets the first positions alone. Polls for interrupts.
void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                    bool descending);

}  // namespace tsh::kernels::cpu

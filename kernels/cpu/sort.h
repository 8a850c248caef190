#pragma once

#include "kernels/common/sort_key.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// As in Backend.
void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                    const Ordering& ordering);

}  // namespace tsh::kernels::cpu

#pragma once

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// Running sums along `dim`. The views have one dtype other than bool, the same sizes and at least
// one element, and share no byte. Each line is added up in index order: float32 in double, 16-bit
// floats in float32, and integers wrapping.
void cumulative_sum(const StridedView& output, const StridedView& input, int dim);

}  // namespace tsh::kernels::cpu

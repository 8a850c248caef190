#pragma once

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// As in Backend.
// Each line is taken in index order: float32 in double, and 16-bit floats in float32.
void cumulative_sum(const StridedView& output, const StridedView& input, int dim);
void cumulative_product(const StridedView& output, const StridedView& input, int dim);

}  // namespace tsh::kernels::cpu

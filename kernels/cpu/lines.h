#pragma once

// For kernels that work along one dimension, on each line that runs through it.

#include <algorithm>
#include <array>

#include "kernels/cpu/nest.h"

namespace tsh::kernels::cpu {

// A loop over the first element of each line. The views differ in size along `dim` at most.
inline LoopPlan plan_line_starts(StridedView output, StridedView input, int dim) {
  std::array<int64_t, kMaxRank> sizes;
  std::ranges::copy(output.sizes, sizes.begin());
  sizes[dim] = 1;
  output.sizes = input.sizes = IntSpan(sizes.data(), output.sizes.size());
  return plan_loop(output, {&input, 1});
}

}  // namespace tsh::kernels::cpu

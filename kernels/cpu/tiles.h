#pragma once

// Cutting a loop plan into rectangles, which is where threads and cache blocking come in. A kernel
// then needs to handle only one rectangle.

#include <array>

#include "kernels/common/loop_plan.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/plane.h"

namespace tsh::kernels::cpu {

struct Tile {
  Extent extent;
  std::array<Plane, kMaxOperands> planes;  // By operand.
};

// Calls `kernel` on tiles that cover the plan once, perhaps from several threads. An input's plane
// may be a transposed copy of it. A sequential plan comes in order, as single rows. If
// the plan outgrows the cache, `kernel` may stream its stores.
void for_each_tile(const LoopPlan& plan, Callback<const Tile&> kernel);

}  // namespace tsh::kernels::cpu

#pragma once

// From a loop plan to the walks and grids of its launches.

#include <functional>

#include "kernels/common/loop_plan.h"
#include "kernels/cuda/device/copy.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

// One launch's share of a loop.
struct Slice {
  LoopPlan plan;    // Of at most kMaxLaunchRank dimensions. Its operands' data have been moved on.
  Offsets offsets;  // By how much.
};

// Covers the loop in order, and nearly always with a single slice.
void for_each_slice(const LoopPlan& plan, const std::function<void(const Slice&)>& visit);

Operands device_operands(const LoopPlan& plan);

PackWalk plan_packs(const LoopPlan& plan, int lanes);
Geometry pack_geometry(const LoopPlan& plan, const PackWalk& walk);

// The dimension that a copy should tile together with dimension 0, or 0 if it should walk packs.
int transposed_dimension(const LoopPlan& plan);
TileWalk plan_tiles(const LoopPlan& plan, int partner);

}  // namespace tsh::kernels::cuda

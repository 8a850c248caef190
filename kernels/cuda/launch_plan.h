#pragma once

// From a loop plan to the walks and grids of its launches.

#include <bit>
#include <functional>
#include <optional>

#include "kernels/common/loop_plan.h"
#include "kernels/cuda/device/copy.h"
#include "kernels/cuda/device/reduce.h"
#include "kernels/cuda/device/stream.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

inline int64_t divide_up(int64_t dividend, int64_t divisor) { return (dividend - 1) / divisor + 1; }

// How many bits hold any number below `limit`, which is positive.
inline int bits_below(int64_t limit) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(limit - 1)));
}

// One launch's share of a loop.
struct Slice {
  LoopPlan plan;    // Of at most kMaxLaunchRank dimensions. Its operands' data have been moved on.
  Offsets offsets;  // By how much.
};

using SliceVisitor = std::function<void(const Slice&)>;

// Covers the loop in order, and nearly always with a single slice.
void for_each_slice(const LoopPlan& plan, const SliceVisitor& visit);

Operands device_operands(const LoopPlan& plan);

// If the kernel moves operand 0 by strides that are not in the plan, `other_strides` is their
// bitwise or.
PackWalk plan_packs(const LoopPlan& plan, int lanes, int64_t other_strides = 0);
Geometry pack_geometry(const LoopPlan& plan, const PackWalk& walk);

// The dimensions other than 0 and `skipped`.
Nest plan_nest(const LoopPlan& plan, int skipped = 0);

// Whether each row of the operand is contiguous, and starts where a pack of `lanes` may.
bool has_aligned_rows(const LoopPlan& plan, int operand, int lanes);

struct StreamPlan {
  StreamWalk walk;
  Geometry geometry;
};
// For the whole packs of each row, of which a thread takes `packs`. Nothing if the loop does not
// suit a kernel that streams.
std::optional<StreamPlan> plan_stream(const LoopPlan& plan, int lanes, int packs);
Slice without_first_columns(Slice slice, int64_t count);

// The dimension that a copy should tile together with dimension 0, or 0 if it should walk packs.
int transposed_dimension(const LoopPlan& plan);
TileWalk plan_tiles(const LoopPlan& plan, int partner);

// For a reduction's plan of fewer than kMaxLaunchRank dimensions.
TeamWalk plan_teams(const LoopPlan& plan);
Geometry team_geometry(const TeamWalk& walk);

}  // namespace tsh::kernels::cuda

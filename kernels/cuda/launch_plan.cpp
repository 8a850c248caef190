#include "kernels/cuda/launch_plan.h"

#include <algorithm>
#include <bit>

#include "kernels/cuda/kernel_list.h"

namespace tsh::kernels::cuda {
namespace {

constexpr int kWarpThreads = 32;

int64_t divide_up(int64_t dividend, int64_t divisor) { return (dividend - 1) / divisor + 1; }

// Where no operand moves, every step repeats the same store. Filling an expanded tensor is so.
void drop_repetition(LoopPlan& plan) {
  for (int d = 0; d < plan.rank; ++d) {
    if (plan.dims[d].strides != Offsets{}) continue;
    plan.count /= plan.dims[d].size;
    plan.dims[d].size = 1;
  }
}

// The dimensions other than 0 and `skipped`.
Nest plan_nest(const LoopPlan& plan, int skipped = 0) {
  Nest nest{};
  for (int d = 1; d < plan.rank; ++d) {
    if (d != skipped) nest.dims[nest.rank++] = {Divider(plan.dims[d].size), plan.dims[d].strides};
  }
  return nest;
}

bool suits_vectors(const LoopPlan& plan, int lanes) {
  // In a short row, the two partial packs at the ends would outnumber the whole ones.
  if (plan.sequential || plan.dims[0].size < int64_t{4} * lanes) return false;
  for (int i = 0; i < plan.operand_count; ++i) {
    const int64_t stride = plan.dims[0].strides[i];
    if (stride == 0 || plan.operands[i].data == nullptr) continue;
    if (stride != element_size(plan.operands[i].dtype) || stride * lanes > kVectorBytes)
      return false;
  }
  return true;
}

bool output_rows_are_aligned(const LoopPlan& plan, int64_t alignment) {
  auto bits = reinterpret_cast<uintptr_t>(plan.operands[0].data);
  for (int d = 1; d < plan.rank; ++d) bits |= plan.dims[d].strides[0];
  return bits % alignment == 0;
}

}  // namespace

void for_each_slice(const LoopPlan& plan, const std::function<void(const Slice&)>& visit) {
  Slice slice = {plan, {}};
  LoopPlan& inner = slice.plan;
  drop_repetition(inner);
  inner.rank = std::min(plan.rank, kMaxLaunchRank);
  int64_t slice_count = 1;
  for (int d = inner.rank; d < plan.rank; ++d) slice_count *= inner.dims[d].size;
  inner.count /= slice_count;

  for (int64_t index = 0; index < slice_count; ++index) {
    slice.offsets = {};
    int64_t rest = index;
    for (int d = inner.rank; d < plan.rank; ++d) {
      advance(slice.offsets, inner.dims[d].strides, rest % inner.dims[d].size);
      rest /= inner.dims[d].size;
    }
    for (int i = 0; i < plan.operand_count; ++i) {
      std::byte* data = plan.operands[i].data;
      if (data != nullptr) inner.operands[i].data = data + slice.offsets[i];
    }
    visit(slice);
  }
}

Operands device_operands(const LoopPlan& plan) {
  Operands operands{};
  for (int i = 0; i < plan.operand_count; ++i) {
    const LoopPlan::Operand& operand = plan.operands[i];
    if (!operand.host_scalar) operands[i] = {operand.data, operand.dtype};
  }
  return operands;
}

PackWalk plan_packs(const LoopPlan& plan, int lanes) {
  const LoopPlan::Dimension& row = plan.dims[0];
  const int64_t width = element_size(plan.operands[0].dtype);
  const bool adjacent = suits_vectors(plan, lanes);
  const int64_t skew = adjacent && !output_rows_are_aligned(plan, width * lanes) ? lanes - 1 : 0;
  const int64_t packs = plan.sequential ? row.size : divide_up(row.size + skew, lanes);

  Offsets lane_strides{};
  advance(lane_strides, row.strides, adjacent ? 1 : packs);
  return {
      .pack_count = plan.count / row.size * packs,
      .row_size = row.size,
      .packs_per_row = Divider(packs),
      .adjacent = adjacent,
      .output_width_log2 = std::countr_zero(static_cast<uint64_t>(width)),
      .interleaving = {row.size / packs, row.size % packs},
      .column_strides = row.strides,
      .lane_strides = lane_strides,
      .rows = plan_nest(plan),
  };
}

Geometry pack_geometry(const LoopPlan& plan, const PackWalk& walk) {
  if (plan.sequential) return {1, 1};
  const int64_t threads =
      std::min<int64_t>(divide_up(walk.pack_count, kWarpThreads) * kWarpThreads, kBlockThreads);
  return {std::min(divide_up(walk.pack_count, threads), kMaxBlocks), static_cast<int>(threads)};
}

int transposed_dimension(const LoopPlan& plan) {
  const int partner = tile_partner(plan);
  // A narrower tile would leave most of its block idle.
  const bool wide = std::min(plan.dims[0].size, plan.dims[partner].size) >= kTileSize / 4;
  return wide ? partner : 0;
}

TileWalk plan_tiles(const LoopPlan& plan, int partner) {
  TileWalk walk = {.tile_count = plan.count, .batch = plan_nest(plan, partner)};
  for (int side = 0; side < 2; ++side) {
    const LoopPlan::Dimension& dim = plan.dims[side == 0 ? 0 : partner];
    const int64_t tiles = divide_up(dim.size, kTileSize);
    walk.axes[side] = {dim.size, Divider(tiles), dim.strides};
    walk.tile_count = walk.tile_count / dim.size * tiles;
  }
  return walk;
}

}  // namespace tsh::kernels::cuda

#include "kernels/cuda/launch_plan.h"

#include <algorithm>
#include <bit>

namespace tsh::kernels::cuda {
namespace {

// A reduction is spread over about this many threads, which is a few times what an H100 holds.
constexpr int64_t kEnoughThreads = int64_t{1} << 20;
// A part is worth a second launch only if each of its threads has this many batches.
constexpr int64_t kMinBatchesInPart = 4;

// Fewer elements are not worth one launch for the whole packs and another for the rest.
constexpr int64_t kLeastForTwoLaunches = 1 << 16;

// Along a dimension where no operand moves, as in an expanded tensor, each step repeats one store.
void drop_repetition(LoopPlan& plan) {
  for (int d = 0; d < plan.rank; ++d) {
    if (plan.dims[d].strides != Offsets{}) continue;
    plan.count /= plan.dims[d].size;
    plan.dims[d].size = 1;
  }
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

bool output_rows_are_aligned(const LoopPlan& plan, int64_t other_strides, int64_t alignment) {
  auto bits = reinterpret_cast<uintptr_t>(plan.operands[0].data) | other_strides;
  for (int d = 1; d < plan.rank; ++d) bits |= plan.dims[d].strides[0];
  return bits % alignment == 0;
}

// Shares out the threads of a block: first to suit the memory, then to have enough of them.
int choose_team_size_log2(int64_t outputs, int64_t batches, bool teams_are_adjacent) {
  const int block = bits_below(kBlockThreads);
  const int warp = bits_below(kWarpThreads);
  const int useful = std::min(bits_below(batches), block);
  const int wanted = bits_below(divide_up(kEnoughThreads, outputs));
  if (teams_are_adjacent) return std::min(std::max(wanted, warp), useful);
  return std::min({wanted, useful, block - std::min(bits_below(outputs), warp)});
}

}  // namespace

void for_each_slice(const LoopPlan& plan, const SliceVisitor& visit) {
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

PackWalk plan_packs(const LoopPlan& plan, int lanes, int64_t other_strides) {
  const LoopPlan::Dimension& row = plan.dims[0];
  const int64_t width = element_size(plan.operands[0].dtype);
  const bool adjacent = suits_vectors(plan, lanes);
  const bool aligned = output_rows_are_aligned(plan, other_strides, width * lanes);
  const int64_t skew = adjacent && !aligned ? lanes - 1 : 0;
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

Nest plan_nest(const LoopPlan& plan, int skipped) {
  Nest nest{};
  for (int d = 1; d < plan.rank; ++d) {
    if (d != skipped) nest.dims[nest.rank++] = {Divider(plan.dims[d].size), plan.dims[d].strides};
  }
  return nest;
}

bool has_aligned_rows(const LoopPlan& plan, int operand, int lanes) {
  const int64_t width = element_size(plan.operands[operand].dtype);
  auto bits = reinterpret_cast<uintptr_t>(plan.operands[operand].data);
  for (int d = 1; d < plan.rank; ++d) bits |= plan.dims[d].strides[operand];
  return plan.dims[0].strides[operand] == width && bits % (width * lanes) == 0;
}

std::optional<StreamPlan> plan_stream(const LoopPlan& plan, int lanes, int packs) {
  const int64_t length = plan.dims[0].size;
  if (plan.sequential || length / lanes < kStreamThreads) return std::nullopt;
  if (length % lanes != 0 && plan.count < kLeastForTwoLaunches) return std::nullopt;
  for (int i = 0; i < plan.operand_count; ++i) {
    const bool is_read = plan.operands[i].data != nullptr && !plan.operands[i].host_scalar;
    if ((i == 0 || is_read) && !has_aligned_rows(plan, i, lanes)) return std::nullopt;
  }
  const int stretch = packs * kStreamThreads;
  const int64_t blocks_per_row = divide_up(length / lanes, stretch);
  const int64_t blocks = plan.count / length * blocks_per_row;
  // A share's position in its row has 32 bits.
  if (blocks > kMaxBlocks || blocks_per_row * stretch > UINT32_MAX) return std::nullopt;
  return StreamPlan{{Divider(blocks_per_row), static_cast<uint32_t>(blocks_per_row - 1),
                     static_cast<int>((length / lanes - 1) % stretch + 1), plan_nest(plan)},
                    {blocks, kStreamThreads}};
}

Slice without_first_columns(Slice slice, int64_t count) {
  LoopPlan& plan = slice.plan;
  LoopPlan::Dimension& row = plan.dims[0];
  plan.count = plan.count / row.size * (row.size - count);
  row.size -= count;
  advance(slice.offsets, row.strides, count);
  for (int i = 0; i < plan.operand_count; ++i) {
    if (plan.operands[i].data != nullptr) plan.operands[i].data += row.strides[i] * count;
  }
  return slice;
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

TeamWalk plan_teams(const LoopPlan& plan) {
  TeamWalk walk = {.output_count = 1};
  LoopPlan terms = {.operand_count = 1, .count = 1, .operands = plan.operands};
  terms.dims[0] = {1, {}};
  int64_t kept_strides = 0;
  bool moved = false;
  for (const LoopPlan::Dimension& dim : std::span(plan.dims).first(plan.rank)) {
    if (!moved) walk.teams_are_adjacent = is_reduced(dim);
    moved |= dim.strides[reducing::kInput] != 0;
    if (is_reduced(dim)) {
      terms.dims[terms.rank++] = dim;
      terms.count *= dim.size;
    } else {
      walk.outputs.dims[walk.outputs.rank++] = {Divider(dim.size), dim.strides};
      walk.output_count *= dim.size;
      kept_strides |= dim.strides[reducing::kInput];
    }
  }
  walk.terms = plan_packs(terms, kBatchLanes, kept_strides);

  const int64_t batches = divide_up(walk.terms.pack_count, kBatchPacks);
  walk.team_size_log2 = choose_team_size_log2(walk.output_count, batches, walk.teams_are_adjacent);
  const int64_t blocks = divide_up(walk.output_count, walk.teams_per_block());
  walk.blocks_per_part = Divider(blocks);
  walk.part_count = std::max<int64_t>(std::min(kEnoughThreads / kBlockThreads / blocks,
                                               batches / walk.team_size() / kMinBatchesInPart),
                                      1);
  return walk;
}

Geometry team_geometry(const TeamWalk& walk) {
  return {divide_up(walk.output_count, walk.teams_per_block()) * walk.part_count, kBlockThreads};
}

}  // namespace tsh::kernels::cuda

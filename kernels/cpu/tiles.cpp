#include "kernels/cpu/tiles.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/cache.h"
#include "kernels/cpu/nest.h"

namespace tsh::kernels::cpu {
namespace {

// Up to here all operands fit in the first-level cache, so the order of access does not matter.
constexpr int64_t kSmallCount = 4096;

// Enough to hide the cost of starting a tile, and few enough to stay in the second-level cache.
constexpr int64_t kTileCount = 32768;

// A tile with fewer elements than this is mostly overhead.
constexpr int64_t kTinyCount = 64;

// An input that is transposed relative to the output is first copied into a staging buffer that
// fits the second-level cache. Both it and the output are then walked in runs long enough to
// prefetch, and the buffer's padded rows avoid the cache conflicts of power-of-two strides.
constexpr int64_t kStageBytes = int64_t{272} << 10;
constexpr int64_t kStagedWidth = 256;
constexpr int64_t kMinStagedSide = 16;

int64_t stage_pitch(int64_t width, int64_t element_bytes) {
  return (divide_up(width * element_bytes, kCacheLine) | 1) * kCacheLine;
}

class Tiling {
 public:
  explicit Tiling(const LoopPlan& plan) : plan_(plan), partner_(tile_partner(plan)) {
    const bool transposing = partner_ != 0;
    if (!transposing) partner_ = 1;
    choose_extent(transposing);
    for (int d = 0; d < plan.rank; ++d) {
      const int64_t block = d == 0 ? extent_.width : d == partner_ ? extent_.height : 1;
      nest_.add(in_blocks(plan.dims[d], block));
    }
  }

  int64_t count() const { return nest_.count(); }

  void run(int64_t begin, int64_t end, Callback<const Tile&> kernel) const {
    Cursor cursor(nest_, begin);
    for (int64_t position = begin; position < end && !plan_.should_stop();
         ++position, cursor.advance()) {
      if (staged_) {
        run_staged(tile_at(cursor), kernel);
      } else {
        kernel(tile_at(cursor));
      }
    }
  }

 private:
  const Dimension& across() const { return plan_.dims[0]; }
  const Dimension& down() const { return partner_ < plan_.rank ? plan_.dims[partner_] : kOneRow; }

  bool lies_across(int input) const {
    const int64_t pitch = std::abs(down().strides[input]);
    return pitch != 0 && pitch < std::abs(across().strides[input]);
  }

  void choose_extent(bool transposing) {
    const int64_t width = across().size;
    if (plan_.sequential) {
      extent_ = {width, 1};
    } else if (width * down().size < kTinyCount && plan_.rank > 2) {
      // A batch of tiny matrices. The short dimensions left out revisit a tile's memory while it is
      // still in the cache.
      for (int d = 1; d < plan_.rank; ++d) {
        if (plan_.dims[d].size > down().size) partner_ = d;
      }
      extent_ = {width, std::min(down().size, kSmallCount / kTinyCount * 2)};
    } else if (transposing && std::min(width, down().size) >= kMinStagedSide) {
      choose_staged_extent();
    } else if (transposing && down().size < width) {
      extent_ = {std::min(width, kTileCount / down().size), down().size};
    } else {
      extent_.width = std::min(width, kTileCount);
      extent_.height = std::min(down().size, kTileCount / extent_.width);
    }
  }

  void choose_staged_extent() {
    staged_ = true;
    extent_.width = std::min(across().size, kStagedWidth);
    int64_t row_bytes = 0;
    for (int i = 1; i < plan_.operand_count; ++i) {
      if (lies_across(i)) row_bytes += stage_pitch(extent_.width, bytes_of(i));
    }
    const int64_t rows = kStageBytes / std::max(row_bytes, kCacheLine);
    extent_.height = std::min(down().size, rows / kMinStagedSide * kMinStagedSide);
  }

  int64_t bytes_of(int operand) const { return element_size(plan_.operands[operand].dtype); }

  Tile tile_at(const Cursor& cursor) const {
    Tile tile;
    const int64_t row_block = partner_ < plan_.rank ? cursor.index(partner_) : 0;
    tile.extent = {block_length(across().size, extent_.width, cursor.index(0)),
                   block_length(down().size, extent_.height, row_block)};
    for (int i = 0; i < plan_.operand_count; ++i) {
      tile.planes[i] = {plan_.operands[i].data + cursor.offset(i), across().strides[i],
                        down().strides[i]};
    }
    return tile;
  }

  // Not inlined, so that the staging buffer is on the stack only when it is needed.
  [[gnu::noinline]] void run_staged(Tile tile, Callback<const Tile&> kernel) const {
    alignas(kCacheLine) std::array<std::byte, kStageBytes> stage;
    std::byte* unused = stage.data();
    for (int i = 1; i < plan_.operand_count; ++i) {
      if (!lies_across(i)) continue;
      const Plane staged = {unused, bytes_of(i), stage_pitch(tile.extent.width, bytes_of(i))};
      copy_plane(staged, tile.planes[i], tile.extent, bytes_of(i));
      tile.planes[i] = staged;
      unused += staged.pitch * tile.extent.height;
    }
    kernel(tile);
  }

  static constexpr Dimension kOneRow = {1, {}};

  const LoopPlan& plan_;
  int partner_;  // The dimension that a tile's rows follow one another along.
  bool staged_ = false;
  Extent extent_;
  Nest nest_;
};

Tile whole(const LoopPlan& plan) {
  const bool one_row = plan.rank == 1;
  Tile tile;
  tile.extent = {plan.dims[0].size, one_row ? 1 : plan.dims[1].size};
  for (int i = 0; i < plan.operand_count; ++i) {
    tile.planes[i] = {plan.operands[i].data, plan.dims[0].strides[i],
                      one_row ? 0 : plan.dims[1].strides[i]};
  }
  return tile;
}

}  // namespace

void for_each_tile(const LoopPlan& plan, Callback<const Tile&> kernel) {
  if (plan.count <= kSmallCount && plan.rank <= (plan.sequential ? 1 : 2)) {
    kernel(whole(plan));
    return;
  }
  const Tiling tiling(plan);
  parallel_for(tiling.count(), plan.sequential ? 0 : plan.count, [&](int64_t begin, int64_t end) {
    tiling.run(begin, end, kernel);
    if (outgrows_cache(plan)) finish_streaming();
  });
}

}  // namespace tsh::kernels::cpu

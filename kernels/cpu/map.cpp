// Feeding a dense loop from operands of any layout and dtype. An operand that already suits the
// loop is used where it lies; any other passes through a buffer, a block at a time.

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/common/element.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/tiles.h"

namespace tsh::kernels::cpu {
namespace {

// Rows shorter than this are batched into one block, even if they must be packed for that.
constexpr int64_t kLongRow = 32;
// Rows of up to this many elements are not worth a vector.
constexpr int64_t kTinyRow = 4;
// A one-dimensional loop of at most this many elements skips tiling; see map_short_row.
constexpr int64_t kShortRow = 64;

// An output that is streamed is computed in small blocks, each of which prefetches a later one, so
// that memory is never idle. Any other loop is faster when the hardware prefetches alone.
constexpr int64_t kStreamedBlockBytes = 2048;
constexpr int64_t kElementsAhead = 2048;

class TileMapper {
 public:
  TileMapper(const LoopPlan& plan, const DenseLoop& loop, const Tile& tile)
      : plan_(plan), loop_(loop), tile_(tile) {}

  void run() {
    if (is_scattered()) return loop_.run_strided(tile_.planes, tile_.extent);
    if (tile_.extent.width >= elements_in(kStreamedBlockBytes) / 4 && outgrows_cache(plan_) &&
        should_stream()) {
      run_streamed();
      return;
    }
    const Extent block = block_extent();
    const auto [width, height] = tile_.extent;
    for (int64_t y = 0; y < height; y += block.height) {
      for (int64_t x = 0; x < width; x += block.width) {
        run_block(x, y, {std::min(block.width, width - x), std::min(block.height, height - y)},
                  false);
      }
    }
  }

 private:
  struct Buffer {
    alignas(64) std::array<std::byte, kBlockBytes> bytes;
  };

  // What an input's buffer holds, so that a broadcast input is not packed again for each block.
  struct Packed {
    const std::byte* source = nullptr;
    int64_t count = 0;
  };

  bool suits_loop(int operand, Extent extent) const {
    const Dtype wanted = operand == 0 ? loop_.writes : loop_.reads;
    return plan_.operands[operand].dtype == wanted &&
           tile_.planes[operand].is_contiguous(extent, element_size(wanted));
  }

  // Whether to use the strided loop. An output with gaps is stored an element at a time in any
  // case, so packing the inputs would gain nothing.
  bool is_scattered() const {
    const Extent row = {tile_.extent.width, 1};
    bool scattered =
        loop_.run_strided != nullptr && !suits_loop(0, row.width <= kTinyRow ? tile_.extent : row);
    for (int i = 0; scattered && i < plan_.operand_count; ++i)
      scattered = plan_.operands[i].dtype == loop_.reads;
    return scattered;
  }

  int64_t elements_in(int64_t bytes) const {
    const auto widest = std::max(element_size(loop_.reads), element_size(loop_.writes));
    return bytes >> std::countr_zero(static_cast<uint64_t>(widest));
  }

  Extent block_extent() const {
    const int64_t capacity = elements_in(kBlockBytes);
    const int64_t width = tile_.extent.width;
    if (width < kLongRow) {
      return tile_.extent.count() <= capacity ? tile_.extent : Extent{width, capacity / width};
    }
    for (int i = 0; i < plan_.operand_count; ++i) {
      if (!suits_loop(i, {width, 1})) return {capacity, 1};
    }
    return {width, 1};
  }

  // Streaming pays if the output is not read anyway, and its blocks are whole cache lines.
  bool should_stream() const {
    const Plane& output = tile_.planes[0];
    for (int i = 1; i < plan_.operand_count; ++i) {
      if (tile_.planes[i].data == output.data) return false;
    }
    return suits_loop(0, {tile_.extent.width, 1}) &&
           (reinterpret_cast<uintptr_t>(output.data) | output.pitch) % kCacheLine == 0;
  }

  void prefetch_block(int operand, int64_t x, int64_t y, int64_t count) const {
    const Plane& plane = tile_.planes[operand];
    if (y >= tile_.extent.height || plane.step > kCacheLine) return;
    prefetch(plane.at(x, y), std::min(count, tile_.extent.width - x) * plane.step);
  }

  void run_streamed() {
    const auto [width, height] = tile_.extent;
    const int64_t block = elements_in(kStreamedBlockBytes);
    const int64_t rows_ahead = kElementsAhead / width;

    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; x += block) {
        const int64_t later = rows_ahead > 0 ? x : x + kElementsAhead;
        for (int i = 1; i < plan_.operand_count; ++i) {
          if (later < width) {
            prefetch_block(i, later, y + rows_ahead, block);
          } else {
            prefetch_block(i, later - width, y + 1, block);
          }
        }
        run_block(x, y, {std::min(block, width - x), 1}, true);
      }
    }
  }

  const std::byte* dense_input(int operand, int64_t x, int64_t y, Extent extent) {
    const Plane source = tile_.planes[operand].from(x, y);
    if (suits_loop(operand, extent)) return source.data;
    std::byte* buffer = buffers_[operand].bytes.data();
    Packed& packed = packed_[operand];
    if (packed.source != source.data || packed.count < extent.count()) {
      pack_plane(buffer, loop_.reads, source, plan_.operands[operand].dtype, extent);
      packed = {source.data, extent.count()};
    }
    return buffer;
  }

  void run_block(int64_t x, int64_t y, Extent extent, bool stream) {
    DenseInputs inputs = {};
    for (int i = 1; i < plan_.operand_count; ++i) inputs[i - 1] = dense_input(i, x, y, extent);
    const Plane output = tile_.planes[0].from(x, y);
    if (!stream && suits_loop(0, extent)) {
      loop_.run(output.data, inputs, extent.count());
      return;
    }
    std::byte* buffer = buffers_[0].bytes.data();
    loop_.run(buffer, inputs, extent.count());
    if (stream) {
      const int64_t bytes = element_size(loop_.writes);
      stream_plane(output, Plane::dense(buffer, extent, bytes), extent, bytes);
    } else {
      unpack_plane(output, plan_.operands[0].dtype, buffer, loop_.writes, extent);
    }
  }

  std::array<Buffer, kMaxOperands> buffers_;
  const LoopPlan& plan_;
  const DenseLoop& loop_;
  const Tile& tile_;
  std::array<Packed, kMaxOperands> packed_;
};

// For a short row that needs no conversion, setting up tiles and blocks would be most of the work.
template <typename T>
void map_short_row(const LoopPlan& plan, const DenseLoop& loop) {
  std::array<std::array<T, kShortRow>, kMaxOperands> buffers;
  const int64_t count = plan.count;
  const auto element = [&](int operand, int64_t x) {
    return reinterpret_cast<T*>(plan.operands[operand].data + x * plan.dims[0].strides[operand]);
  };
  const auto is_contiguous = [&](int operand) {
    return plan.dims[0].strides[operand] == sizeof(T);
  };
  DenseInputs inputs = {};
  for (int i = 1; i < plan.operand_count; ++i) {
    if (plan.dims[0].strides[i] == 0) {
      std::fill_n(buffers[i].begin(), count, *element(i, 0));
    } else if (!is_contiguous(i)) {
      for (int64_t x = 0; x < count; ++x) buffers[i][x] = *element(i, x);
    }
    inputs[i - 1] =
        reinterpret_cast<std::byte*>(is_contiguous(i) ? element(i, 0) : buffers[i].data());
  }
  if (is_contiguous(0)) return loop.run(plan.operands[0].data, inputs, count);
  loop.run(reinterpret_cast<std::byte*>(buffers[0].data()), inputs, count);
  for (int64_t x = 0; x < count; ++x) *element(0, x) = buffers[0][x];
}

bool is_short_row(const LoopPlan& plan, const DenseLoop& loop) {
  bool suits =
      plan.rank == 1 && plan.count <= kShortRow && !plan.sequential && loop.writes == loop.reads;
  for (int i = 0; suits && i < plan.operand_count; ++i)
    suits = plan.operands[i].dtype == loop.reads;
  return suits;
}

}  // namespace

void map_elements(const LoopPlan& plan, const DenseLoop& loop) {
  if (is_short_row(plan, loop))
    return visit_width(element_size(loop.reads),
                       [&]<typename T>(T) { map_short_row<T>(plan, loop); });
  for_each_tile(plan, [&](const Tile& tile) { TileMapper(plan, loop, tile).run(); });
}

void copy_elements(const LoopPlan& plan) {
  const Dtype to = plan.operands[0].dtype;
  const Dtype from = plan.operands[1].dtype;
  if (to != from) {
    map_elements(plan, cast_loop(to, from));
    return;
  }
  const auto move = outgrows_cache(plan) ? stream_plane : copy_plane;
  for_each_tile(plan, [&](const Tile& tile) {
    move(tile.planes[0], tile.planes[1], tile.extent, element_size(to));
  });
}

}  // namespace tsh::kernels::cpu

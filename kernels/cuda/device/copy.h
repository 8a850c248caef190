#pragma once

// The kernels that move elements unchanged. `Word` is the unsigned integer of their width.

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

template <typename Word>
struct Copy {
  static constexpr int kLanes = kLanesOf<Word>;

  Operands operands;
  PackWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      store(packs.address(operands, 0), load<Word, kLanes>(packs.address(operands, 1)));
    });
  }
};

inline constexpr int kTileSize = 64;

// Cuts two dimensions into square tiles, one for each block.
struct TileWalk {
  struct Axis {
    int64_t size;
    Divider tile_count;
    Offsets strides;
  };

  struct Tile {
    Offsets corner;
    std::array<int, 2> sizes;
  };

  int64_t tile_count;
  std::array<Axis, 2> axes;  // Operand i lies along axis i in memory.
  Nest batch;

  TSH_HOST_DEVICE Tile locate(int64_t index) const {
    const auto [rest, first] = axes[0].tile_count.divide(index);
    const auto [matrix, second] = axes[1].tile_count.divide(rest);
    Offsets corner = batch.locate(matrix);
    const auto move_along = [&](const Axis& axis, int64_t tiles) {
      advance(corner, axis.strides, tiles * kTileSize);
      return static_cast<int>(std::min(axis.size - tiles * kTileSize, int64_t{kTileSize}));
    };
    const std::array sizes = {move_along(axes[0], first), move_along(axes[1], second)};
    return {corner, sizes};
  }
};

// Takes each tile through shared memory, so that both the loads and the stores of a warp are
// neighbours. Launched with kBlockThreads threads in a block.
template <typename Word>
struct TransposingCopy {
  static constexpr int kPhases = 2;
  static constexpr int kLinesAtOnce = kBlockThreads / kTileSize;
  static constexpr int kSteps = kTileSize / kLinesAtOnce;

  // The padding puts the elements of a column into different banks.
  using Shared =
      std::array<std::array<Word, kTileSize + (sizeof(Word) + 3) / sizeof(Word)>, kTileSize>;

  Operands operands;
  TileWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread, int phase, Shared& tile) const {
    const int along = thread.index % kTileSize;
    const auto line_at = [&](int step) { return step * kLinesAtOnce + thread.index / kTileSize; };
    if (phase == 0) {
      // All loads are under way before the first is waited for.
      std::array<Word, kSteps> words{};
      sweep<1>(thread, [&](int step, const Word& input) { words[step] = input; });
      TSH_UNROLL
      for (int step = 0; step < kSteps; ++step) tile[line_at(step)][along] = words[step];
    } else {
      sweep<0>(thread, [&](int step, Word& output) { output = tile[along][line_at(step)]; });
    }
  }

  // Visits this thread's share of the tile in one operand. Threads stand side by side along that
  // operand's own axis, and step together across its lines.
  template <int Side, typename Visitor>
  TSH_HOST_DEVICE void sweep(const Thread& thread, Visitor visit) const {
    const TileWalk::Tile tile = walk.locate(thread.block);
    const int along = thread.index % kTileSize;
    if (along >= tile.sizes[Side]) return;
    const PackAddress lines = {
        operands[Side].data + tile.corner[Side] + along * walk.axes[Side].strides[Side],
        walk.axes[1 - Side].strides[Side], tile.sizes[1 - Side]};
    TSH_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int line = step * kLinesAtOnce + thread.index / kTileSize;
      if (line < lines.count) visit(step, lines.at<Word>(line));
    }
  }
};

}  // namespace tsh::kernels::cuda

#pragma once

#include <cstdint>

#include "kernels/common/index_steps.h"
#include "kernels/cuda/device/divider.h"
#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

// Operand 1 is the index. Operand 2 is one byte, set if an index is out of range.
struct AddOffsets {
  static constexpr int kLanes = 1;

  Operands operands;
  PackWalk walk;
  IndexedDimension dim;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const int64_t index = packs.element<int64_t>(operands, 1);
      auto& offset = packs.element<int64_t>(operands, 0);
      if (dim.admits(index)) {
        offset = add_offset(offset, index, dim);
      } else {
        packs.element<uint8_t>(operands, 2) = 1;
      }
    });
  }
};

// Operand 1 is the source, and operand 2 the offsets.
template <typename Word>
struct Gather {
  static constexpr int kLanes = kLanesOf<Word>;

  Operands operands;
  PackWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      PackAddress source = packs.address(operands, 1);
      const PackAddress offsets = packs.address(operands, 2);
      Pack<Word, kLanes> words{};
      if (offsets.stride == 0) {  // Part of one slice, which may suit a vector load.
        source.first += offsets.at<int64_t>(0) * int64_t{sizeof(Word)};
        words = load<Word, kLanes>(source);
      } else {
        TSH_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          if (lane < packs.count) words[lane] = (&source.at<Word>(lane))[offsets.at<int64_t>(lane)];
        }
      }
      store(packs.address(operands, 0), words);
    });
  }
};

// Stores one value through the offsets of operand 1. As all stores are equal, their order is free.
struct FillPicked {
  static constexpr int kLanes = 4;

  Operands operands;
  PackWalk walk;
  int64_t width;
  uint64_t bits;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const auto offsets = load<int64_t, kLanes>(packs.address(operands, 1));
      const PackAddress output = packs.address(operands, 0);
      visit_width(width, [&]<typename Word>(Word) {
        TSH_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          if (lane < packs.count) (&output.at<Word>(lane))[offsets[lane]] = Word(bits);
        }
      });
    });
  }
};

// A pick is one offset into the output and one into the values, for a whole slice of each. The
// picks are sorted stably by the former. The thread that has the first of a run of equal ones goes
// through the run, so each element has one writer, and gets its values in index order.
struct ScatterRuns {
  static constexpr int kLanes = 4;
  enum Role : uint8_t { kOutput, kValues, kTargets, kSources };

  Operands operands;
  PackWalk walk;
  int64_t first_pick;  // Of this launch.
  int64_t pick_count;
  Combine combine;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const int lanes_per_pick = packs.lane_strides[kTargets] == 0 ? packs.count : 1;
      for (int lane = 0; lane < packs.count; lane += lanes_per_pick) {
        Packs picked = {packs.offsets, packs.lane_strides, lanes_per_pick};
        advance(picked.offsets, packs.lane_strides, lane);
        go_through_run(picked);
      }
    });
  }

  TSH_HOST_DEVICE void go_through_run(const Packs& packs) const {
    const int64_t pick = first_pick + packs.offsets[kTargets] / int64_t{sizeof(int64_t)};
    const int64_t* targets = &packs.element<int64_t>(operands, kTargets);
    const int64_t* sources = &packs.element<int64_t>(operands, kSources);
    const int64_t target = targets[0];
    const auto continues = [&](int64_t i) { return pick + i < pick_count && targets[i] == target; };
    // With kReplace, only the last store to an element matters.
    const bool replaces = combine == Combine::kReplace;
    if (replaces ? continues(1) : pick > 0 && targets[-1] == target) return;

    visit_dtype(operands[kOutput].dtype, [&]<typename T>(T) {
      const auto moved = [&](Role role, int64_t elements) {
        PackAddress address = packs.address(operands, role);
        address.first += elements * int64_t{sizeof(T)};
        return address;
      };
      const PackAddress output = moved(kOutput, target);
      auto result = load<T, kLanes>(replaces ? moved(kValues, sources[0]) : output);
      for (int64_t i = 0; !replaces && continues(i); ++i) {
        const auto values = load<T, kLanes>(moved(kValues, sources[i]));
        TSH_UNROLL
        for (int lane = 0; lane < kLanes; ++lane)
          result[lane] = combined(result[lane], values[lane], combine);
      }
      store(output, result);
    });
  }
};

// From the row-major positions of operand 1 to the indices along one dimension.
struct Unravel {
  static constexpr int kLanes = 1;

  Operands operands;
  PackWalk walk;
  Divider stride;
  Divider size;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const int64_t steps = stride.divide(packs.element<int64_t>(operands, 1)).quotient;
      packs.element<int64_t>(operands, 0) = size.divide(steps).remainder;
    });
  }
};

}  // namespace tsh::kernels::cuda

#pragma once

// The kernels that store one value. `Word` is the unsigned integer of the elements' width.

#include <cstdint>

#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

// Operand 1, if it has data, is a mask.
template <typename Word>
struct Fill {
  static constexpr int kLanes = kLanesOf<Word>;

  Operands operands;
  PackWalk walk;
  Word value;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const PackAddress output = packs.address(operands, 0);
      if (operands[1].data == nullptr) {
        store(output, repeat<kLanes>(value));
      } else {
        const auto mask = load<uint8_t, kLanes>(packs.address(operands, 1));
        store_where(output, repeat<kLanes>(value), [&](int lane) { return mask[lane] != 0; });
      }
    });
  }
};

// The offsets of operand 1 are distances from the diagonal: see TrianglePlan.
template <typename Word>
struct ZeroTriangle {
  static constexpr int kLanes = kLanesOf<Word>;

  Operands operands;
  PackWalk walk;
  int64_t kept_distance;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const auto zeroed = [&](int lane) { return packs.offset(1, lane) > kept_distance; };
      // The distance is linear in the lane, so the two ends tell about all that lie between.
      const bool first = zeroed(0);
      const bool last = zeroed(packs.count - 1);
      if (first && last) {
        store(packs.address(operands, 0), Pack<Word, kLanes>{});
      } else if (first || last) {
        store_where(packs.address(operands, 0), Pack<Word, kLanes>{}, zeroed);
      }
    });
  }
};

}  // namespace tsh::kernels::cuda

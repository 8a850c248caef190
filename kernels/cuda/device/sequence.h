#pragma once

// The kernels that compute elements from their positions, which are the offsets of operand 1. That
// has no data.

#include <cstdint>

#include "kernels/common/sequence.h"
#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

template <typename Rule>
struct Tabulate {
  static constexpr int kLanes = 4;

  Operands operands;
  PackWalk walk;
  Rule rule;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      visit_dtype(operands[0].dtype, [&]<typename T>(T) {
        Pack<T, kLanes> values;
        TSH_UNROLL
        for (int lane = 0; lane < kLanes; ++lane)
          values[lane] = rule.template at<T>(packs.offset(1, lane));
        store(packs.address(operands, 0), values);
      });
    });
  }
};

// Stores each position as an int64, with operand 2 added if that has data.
struct Enumerate {
  static constexpr int kLanes = kLanesOf<int64_t>;

  Operands operands;
  PackWalk walk;
  int64_t first_position;  // Of this launch.

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      Pack<int64_t, kLanes> values{};
      if (operands[2].data != nullptr) values = load<int64_t, kLanes>(packs.address(operands, 2));
      TSH_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        values[lane] += first_position + packs.offset(1, lane);
      store(packs.address(operands, 0), values);
    });
  }
};

}  // namespace tsh::kernels::cuda

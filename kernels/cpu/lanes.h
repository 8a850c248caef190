#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>

#include "kernels/cpu/cache.h"

namespace tsh::kernels::cpu {

inline constexpr int64_t kLanes = 32;

// Prefetching this far ahead keeps memory busy during the pauses between lines.
inline constexpr int64_t kBytesAhead = 1024;

// Folds items 0 to count - 1 with `step(total, i)`, and joins totals with `join(a, b)`.
//
// A compiler may not reorder float arithmetic, so the lanes are spelt out: enough to fill several
// registers, and the same number for every instruction set, which keeps the result the same too.
// `look_ahead(i)` is called before each group of kLanes items.
template <typename T, typename Step, typename Join, typename LookAhead>
T fold_in_lanes(int64_t count, T identity, Step step, Join join, LookAhead look_ahead) {
  T total = identity;
  int64_t done = 0;
  if (std::floating_point<T> && count >= kLanes) {
    std::array<T, kLanes> lanes;
    lanes.fill(identity);
    for (; done + kLanes <= count; done += kLanes) {
      look_ahead(done);
      for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] = step(lanes[lane], done + lane);
    }
#pragma GCC unroll 5
    for (int64_t half = kLanes / 2; half > 0; half /= 2) {
      for (int64_t lane = 0; lane < half; ++lane)
        lanes[lane] = join(lanes[lane], lanes[lane + half]);
    }
    total = lanes[0];
  }
  for (; done < count; ++done) total = step(total, done);
  return total;
}

template <typename T, typename Step, typename Join>
T fold_in_lanes(int64_t count, T identity, Step step, Join join) {
  return fold_in_lanes(count, identity, step, join, [](int64_t /*item*/) {});
}

// Converting each float to double would take longer than reading it, so each lane first adds eight
// of them pairwise. That rounds three times, however long the line is.
inline double sum_of_floats(const float* values, int64_t count) {
  constexpr int64_t kBlock = 8 * kLanes;
  const int64_t blocks = count / kBlock;
  std::array<double, kLanes> lanes = {};
  for (int64_t block = 0; block < blocks; ++block, values += kBlock) {
    prefetch(reinterpret_cast<const std::byte*>(values + kBlock) + kBytesAhead,
             kBlock * sizeof(float));
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const auto pair = [=](int64_t i) {
        return values[i * kLanes + lane] + values[(i + 1) * kLanes + lane];
      };
      lanes[lane] += (pair(0) + pair(2)) + (pair(4) + pair(6));
    }
  }
  const auto step = [=](double total, int64_t i) { return total + values[i]; };
  const double rest = fold_in_lanes(count % kBlock, 0.0, step, std::plus());
  if (blocks == 0) return rest;
  const auto add_lane = [&](double total, int64_t i) { return total + lanes[i]; };
  return rest + fold_in_lanes(kLanes, 0.0, add_lane, std::plus());
}

}  // namespace tsh::kernels::cpu

#pragma once

#include <array>
#include <concepts>
#include <cstdint>

namespace tsh::kernels::cpu {

inline constexpr int64_t kLanes = 32;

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

}  // namespace tsh::kernels::cpu

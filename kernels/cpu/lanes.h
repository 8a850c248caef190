#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>

#include "kernels/cpu/cache.h"

namespace tsh::kernels::cpu {

inline constexpr int64_t kLanes = 32;

// Keeps memory busy during the pauses between lines. It fetches into the first-level cache, as a
// fetch into the second slows a loop whose data is there already.
template <typename T>
void prefetch_ahead(const T* values, int64_t count) {
  constexpr int64_t kBytesAhead = 4096;
  for (int64_t offset = 0; offset < count * int64_t{sizeof(T)}; offset += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(values) + kBytesAhead + offset);
}

template <typename T, size_t Count, typename Join>
T join_pairwise(std::array<T, Count>& lanes, Join join) {
#pragma GCC unroll 5
  for (size_t half = Count / 2; half > 0; half /= 2) {
    for (size_t lane = 0; lane < half; ++lane) lanes[lane] = join(lanes[lane], lanes[lane + half]);
  }
  return lanes[0];
}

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
    total = join_pairwise(lanes, join);
  }
  for (; done < count; ++done) total = step(total, done);
  return total;
}

template <typename T, typename Step, typename Join>
T fold_in_lanes(int64_t count, T identity, Step step, Join join) {
  return fold_in_lanes(count, identity, step, join, [](int64_t /*item*/) {});
}

// Converting each float to double would take longer than reading it, so each lane first adds eight
// of them pairwise. That rounds three times, however long the line is. GCC vectorises the loops
// over lanes only if it has not unrolled them first.
inline double sum_of_floats(const float* values, int64_t count) {
  constexpr int64_t kWidth = 16;
  constexpr int64_t kBlock = 8 * kWidth;
  const float* const end = values + count;
  double total = 0;
  if (count >= kWidth) {
    std::array<double, kWidth> lanes = {};
    for (; end - values >= kBlock; values += kBlock) {
      prefetch_ahead(values, kBlock);
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kWidth; ++lane) {
        const auto pair = [=](int64_t i) {
          return values[i * kWidth + lane] + values[(i + 1) * kWidth + lane];
        };
        lanes[lane] += (pair(0) + pair(2)) + (pair(4) + pair(6));
      }
    }
    for (; end - values >= kWidth; values += kWidth) {
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kWidth; ++lane) lanes[lane] += values[lane];
    }
    total = join_pairwise(lanes, std::plus());
  }
  for (; values != end; ++values) total += *values;
  return total;
}

}  // namespace tsh::kernels::cpu

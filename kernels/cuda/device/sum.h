#pragma once

// Sums and means along one dimension of contiguous rows. The operands are those of plan_reduction.
// Where outputs are few, each is summed in several parts, and a second launch sums those. Reduce
// does the same for any layout, in many more instructions.

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/reduce.h"

namespace tsh::kernels::cuda {

struct SumWalk {
  int64_t length;  // Of the summed dimension.
  int64_t span;    // How much of it each part takes: packs of a row, or rows of the columns.
  Divider parts;
  Offsets steps;  // From one term to the next in the input, and from part to part in the output.
  Nest outputs;
  int64_t count;  // Of teams for rows, and of threads for columns.
};

// Turns a total into the stored result, dividing it for a mean. A part's total is stored as it is.
struct SumEnding {
  double mean_of_count;  // Or 0 for a sum.
  Dtype dtype;           // Of the first launch's input.

  template <typename T>
  TSH_HOST_DEVICE void store(Dtype output, std::byte* place, TotalOf<T> total) const {
    if constexpr (std::is_same_v<TotalOf<T>, int64_t>) {
      *reinterpret_cast<int64_t*>(place) = total;
    } else {
      if (mean_of_count > 0) total = mean_of(total, mean_of_count, dtype);
      visit_dtype(output, [&]<typename To>(To) {
        if constexpr (is_floating(kDtypeOf<To>) &&
                      (sizeof(T) == 8 || TypeList<T, double>::template kContains<To>))
          *reinterpret_cast<To*>(place) = convert<To>(total);
      });
    }
  }
};

// Shared memory in which the threads of each warp add up their values.
template <typename Total>
class WarpSums {
 public:
#ifdef __CUDA_ARCH__
  // All threads of the warp must come.
  __device__ void add(int thread, Total value) {
    TSH_UNROLL
    for (int distance = kWarpThreads / 2; distance > 0; distance /= 2)
      value = Add()(value, __shfl_down_sync(~0U, value, distance));
    if (thread % kWarpThreads == 0) values_[thread / kWarpThreads] = value;
  }
  // After a barrier.
  __device__ Total of(int warp) const { return values_[warp]; }
#else
  // Threads that run one after another cannot shuffle. This adds in the same order.
  void add(int thread, Total value) { values_[thread] = value; }
  Total of(int warp, int lane = 0, int distance = 1) const {
    if (distance == kWarpThreads) return values_[warp * kWarpThreads + lane];
    return Add()(of(warp, lane, 2 * distance), of(warp, lane + distance, 2 * distance));
  }
#endif

 private:
  std::array<Total, kBlockThreads> values_;
};

// A team of one or more warps sums each part of each row. Launched with kBlockThreads in a block.
template <typename T>
struct SumRows {
  static constexpr int kRegisters = 64;
  static constexpr int kPhases = 2;
  static constexpr int kLanes = kLanesOf<T>;
  using Total = TotalOf<T>;
  using Shared = WarpSums<Total>;

  Operands operands;
  SumWalk walk;
  SumEnding ending;
  int team_size_log2;

  TSH_HOST_DEVICE void run(const Thread& thread, int phase, Shared& sums) const {
    const int team_size = 1 << team_size_log2;
    const int member = thread.index & (team_size - 1);
    const int64_t team = (thread.block * kBlockThreads + thread.index) >> team_size_log2;
    if (team >= walk.count || (phase == 1 && member > 0)) return;
    const auto [output, part] = walk.parts.divide(team);
    const Offsets offsets = walk.outputs.locate(output);
    if (phase == 0) {
      const std::byte* row = operands[reducing::kInput].data + offsets[reducing::kInput];
      return sums.add(thread.index, sum_share(reinterpret_cast<const T*>(row), part, member));
    }
    Total total = 0;
    TSH_NO_UNROLL
    for (int i = 0; i < team_size; i += kWarpThreads)
      total = Add()(total, sums.of((thread.index + i) / kWarpThreads));
    const Operand& result = operands[reducing::kOutput];
    ending.store<T>(result.dtype,
                    result.data + offsets[reducing::kOutput] + part * walk.steps[reducing::kOutput],
                    total);
  }

  TSH_HOST_DEVICE Total sum_share(const T* row, int64_t part, int member) const {
    const int team_size = 1 << team_size_log2;
    const auto unaligned =
        static_cast<int>(-reinterpret_cast<uintptr_t>(row) % kVectorBytes / sizeof(T));
    const int64_t head = std::min<int64_t>(unaligned, walk.length);
    const int64_t packs = static_cast<uint64_t>(walk.length - head) / kLanes;
    Total total = 0;
    if (part == 0) {
      // The elements before and after the whole vectors are fewer than a warp.
      const int64_t position = member < head ? member : member + packs * kLanes;
      if (position < walk.length) total = convert<Total>(row[position]);
    }
    const int64_t first = part * walk.span + member;
    const auto* next = reinterpret_cast<const Raw<T, kLanes>*>(row + head) + first;
    TSH_NO_UNROLL
    for (int64_t left = std::min(walk.span - member, packs - first); left > 0;
         left -= kBatchPacks * team_size, next += kBatchPacks * team_size) {
      std::array<Raw<T, kLanes>, kBatchPacks> batch{};
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i) {
        if (i * team_size < left) batch[i] = next[i * team_size];
      }
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i)
        total = Add()(total, sum_of(unpack<T, kLanes>(batch[i])));
    }
    return total;
  }

  TSH_HOST_DEVICE static Total sum_of(const Pack<T, kLanes>& pack) {
    using Narrowest =
        std::conditional_t<std::is_integral_v<Total> && sizeof(T) < 4, int32_t, Total>;
    auto sum = convert<Narrowest>(pack[0]);
    TSH_UNROLL
    for (int lane = 1; lane < kLanes; ++lane) sum = Add()(sum, convert<Narrowest>(pack[lane]));
    return sum;
  }
};

// A thread sums one part of a few neighbouring columns. Every row is aligned, and of whole packs.
template <typename T>
struct SumColumns {
  static constexpr int kRegisters = 64;
  static constexpr int kLanes = std::min(kLanesOf<T>, 8);  // Each takes two registers.
  using Total = TotalOf<T>;

  Operands operands;
  SumWalk walk;
  SumEnding ending;
  Divider packs_per_row;
  int64_t output_stride;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const int64_t index = thread.block * thread.geometry.threads + thread.index;
    if (index >= walk.count) return;
    const auto [rest, pack] = packs_per_row.divide(index);
    const auto [matrix, part] = walk.parts.divide(rest);
    const Offsets offsets = walk.outputs.locate(matrix);
    const int64_t step = walk.steps[reducing::kInput];
    const std::byte* next = operands[reducing::kInput].data + offsets[reducing::kInput] +
                            pack * int64_t{sizeof(T) * kLanes} + part * walk.span * step;
    const Operand& result = operands[reducing::kOutput];
    std::byte* place = result.data + offsets[reducing::kOutput] +
                       part * walk.steps[reducing::kOutput] + pack * kLanes * output_stride;

    std::array<Total, kLanes> totals{};
    TSH_NO_UNROLL
    for (int64_t left = std::min(walk.span, walk.length - part * walk.span); left > 0;
         left -= kBatchPacks) {
      std::array<Raw<T, kLanes>, kBatchPacks> batch{};
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i, next += step) {
        if (i < left) batch[i] = *reinterpret_cast<const Raw<T, kLanes>*>(next);
      }
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i) {
        const Pack<T, kLanes> terms = unpack<T, kLanes>(batch[i]);
        TSH_UNROLL
        for (int lane = 0; lane < kLanes; ++lane)
          totals[lane] = Add()(totals[lane], convert<Total>(terms[lane]));
      }
    }
    // The lanes take turns in the first one's registers, so that the code is there only once.
    TSH_NO_UNROLL
    for (int turn = 0; turn < kLanes; ++turn, place += output_stride) {
      ending.store<T>(result.dtype, place, totals[0]);
      TSH_UNROLL
      for (int lane = 1; lane < kLanes; ++lane) totals[lane - 1] = totals[lane];
    }
  }
};

}  // namespace tsh::kernels::cuda

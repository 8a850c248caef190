#pragma once

// The kernels in which a thread goes along one segment of a line, in index order.

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/reduce.h"

namespace tsh::kernels::cuda {

// The loop is over the segments' first elements. Its last operand has no data: the offset is the
// element's position in its line.
struct Segments {
  static constexpr int kPosition = kMaxOperands - 1;

  int64_t line_length;
  int64_t length;
  int64_t first_position;  // Of this launch.
  Offsets steps;           // Along the line.

  TSH_HOST_DEVICE int64_t start_of(const Packs& packs) const {
    return first_position + packs.offsets[kPosition];
  }

  TSH_HOST_DEVICE int64_t length_of(const Packs& packs) const {
    return std::min(int64_t{length}, line_length - start_of(packs));
  }
};

// Running sums of operand 1. Operand 2, if it has data, holds for each segment the sum up to its
// end, as a TotalOf; its step is that from one segment to the next.
struct Scan {
  static constexpr int kLanes = 1;

  Operands operands;
  PackWalk walk;
  Segments segments;
  bool total_only;  // The output has one TotalOf for each segment, in place of its running sums.
  bool multiplies;  // Running products instead, for which each line must be one segment.

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      visit_dtype(operands[1].dtype, [&]<typename T>(T) {
        if constexpr (!std::is_same_v<T, Bool>) scan<T>(packs);
      });
    });
  }

  template <typename T>
  TSH_HOST_DEVICE void scan(const Packs& packs) const {
    using Total = TotalOf<T>;
    const auto at = [&](int operand, int64_t steps, int64_t count) {
      const int64_t step = segments.steps[operand];
      return PackAddress{operands[operand].data + (packs.offsets[operand] + steps * step), step,
                         static_cast<int>(std::min(count, int64_t{kBatchLanes}))};
    };
    const bool carries = operands[2].data != nullptr && segments.start_of(packs) > 0;
    Total total =
        carries ? at(2, -1, 1).template at<Total>(0) : static_cast<Total>(multiplies ? 1 : 0);
    const int64_t length = segments.length_of(packs);
    for (int64_t first = 0; first < length; first += kBatchPacks * kBatchLanes) {
      const auto pack_at = [&](int operand, int i) {
        return at(operand, first + i * kBatchLanes, length - first - i * kBatchLanes);
      };
      std::array<Pack<T, kBatchLanes>, kBatchPacks> batch;
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i) batch[i] = load<T, kBatchLanes>(pack_at(1, i));
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i) {
        TSH_UNROLL
        for (int lane = 0; lane < kBatchLanes; ++lane) {
          const auto next = convert<Total>(batch[i][lane]);
          total = multiplies ? Multiply()(total, next) : Add()(total, next);
          batch[i][lane] = convert<T>(total);
        }
        if (!total_only) store(pack_at(0, i), batch[i]);
      }
    }
    if (total_only) packs.element<Total>(operands, 0) = total;
  }
};

// The dot product of operands 1 and 2 over each segment, for the matrix products that do not go to
// cuBLAS.
struct Dot {
  static constexpr int kLanes = 1;

  Operands operands;
  PackWalk walk;
  Segments segments;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      visit_dtype(operands[1].dtype, [&]<typename T>(T) {
        using Sum = std::conditional_t<std::is_class_v<T>, float, T>;
        const std::byte* left = operands[1].data + packs.offsets[1];
        const std::byte* right = operands[2].data + packs.offsets[2];
        Sum sum = 0;
        for (int64_t k = 0, length = segments.length_of(packs); k < length; ++k) {
          const T a = *reinterpret_cast<const T*>(left + k * segments.steps[1]);
          const T b = *reinterpret_cast<const T*>(right + k * segments.steps[2]);
          sum = AddScaled()(sum, convert<Sum>(a), convert<Sum>(b));
        }
        if (operands[0].dtype == operands[1].dtype) {
          packs.element<T>(operands, 0) = convert<T>(sum);
        } else {
          packs.element<TotalOf<T>>(operands, 0) = convert<TotalOf<T>>(sum);
        }
      });
    });
  }
};

}  // namespace tsh::kernels::cuda

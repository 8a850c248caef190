#pragma once

// The arithmetic of each reduction, over dense arrays. reduce.cpp supplies the order and threads.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/reduction.h"
#include "kernels/cpu/plane.h"

namespace tsh::kernels::cpu {

// Running results for a row of outputs.
struct Totals {
  static constexpr int64_t kCapacity = 2048;

  alignas(64) std::array<std::byte, kCapacity * sizeof(double)> values;
  std::array<int64_t, kCapacity> positions;  // For argmax and argmin alone.
};

// Dense lines of values, and where they stand among the reduced elements.
struct Lines {
  const std::byte* data;
  int64_t pitch;  // In bytes.
  Extent extent;
  int64_t first_position;
  int64_t position_step;  // Along whichever side is reduced.

  template <typename T>
  const T* line(int64_t y) const {
    return reinterpret_cast<const T*>(data + y * pitch);
  }
};

// Values may come in any order: a tie goes to the lowest position, not to the first seen.
struct Reducer {
  Dtype reads;
  Dtype accumulates;

  void (*start)(Totals& totals, int64_t count);
  // Folds line y into total `first + y`.
  void (*fold_along)(Totals& totals, int64_t first, const Lines& lines);
  // Folds element x of each line into total x.
  void (*fold_across)(Totals& totals, const Lines& lines);
  void (*merge)(Totals& totals, const Totals& others, int64_t count);
};

Reducer reducer_for(Reduction reduction, Dtype input);

}  // namespace tsh::kernels::cpu

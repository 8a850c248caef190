#pragma once

// The arithmetic of each reduction, over dense arrays. reduce.cpp supplies the order and threads.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/cpu.h"

namespace tsh::kernels::cpu {

// Running results for a row of outputs.
struct Totals {
  static constexpr int64_t kCapacity = 2048;

  alignas(64) std::array<std::byte, kCapacity * sizeof(double)> values;
  std::array<int64_t, kCapacity> positions;  // For argmax and argmin alone.
};

// Where the values of a run stand among the reduced elements.
struct Positions {
  int64_t first;
  int64_t step;
};

// Values may come in any order: a tie goes to the lowest position, not to the first seen.
struct Reducer {
  Dtype reads;
  Dtype accumulates;

  void (*start)(Totals& totals, int64_t count);
  // Folds all the values into the first total.
  void (*fold_run)(Totals& totals, const std::byte* values, int64_t count, Positions positions);
  // Folds each value into its own total.
  void (*fold_row)(Totals& totals, const std::byte* values, int64_t count, int64_t position);
  void (*merge)(Totals& totals, const Totals& others, int64_t count);
};

Reducer reducer_for(Reduction reduction, Dtype input);

}  // namespace tsh::kernels::cpu

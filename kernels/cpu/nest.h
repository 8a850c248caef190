#pragma once

// Walking some of a plan's dimensions, from any starting point.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/loop_plan.h"

namespace tsh::kernels::cpu {

using Dimension = LoopPlan::Dimension;
using Pointers = std::array<std::byte*, kMaxOperands>;

constexpr int64_t divide_up(int64_t count, int64_t divisor) { return (count - 1) / divisor + 1; }

// A dimension whose one step is `block` steps of `dim`.
inline Dimension in_blocks(Dimension dim, int64_t block) {
  dim.size = divide_up(dim.size, block);
  for (int64_t& stride : dim.strides) stride *= block;
  return dim;
}

// The length of a block, which is short at the end of `size`.
constexpr int64_t block_length(int64_t size, int64_t block, int64_t block_index) {
  return std::min(block, size - block_index * block);
}

// Dimensions, innermost first. With none, it has one position.
class Nest {
 public:
  void add(const Dimension& dim) {
    dims_[rank_++] = dim;
    count_ *= dim.size;
  }

  // Adds the dimensions of `plan` from `first` on.
  void add_from(const LoopPlan& plan, int first) {
    for (int d = first; d < plan.rank; ++d) add(plan.dims[d]);
  }

  int rank() const { return rank_; }
  int64_t count() const { return count_; }
  const Dimension& operator[](int dim) const { return dims_[dim]; }

 private:
  int rank_ = 0;
  int64_t count_ = 1;
  std::array<Dimension, kMaxRank> dims_;
};

// An odometer: it divides once to find its start, and then only adds.
class Cursor {
 public:
  Cursor(const Nest& nest, int64_t position) : nest_(nest) {
    for (int d = 0; d < nest.rank(); ++d) {
      index_[d] = 0;
      if (position == 0) continue;
      move(d, position % nest[d].size);
      position /= nest[d].size;
    }
  }

  int64_t index(int dim) const { return index_[dim]; }
  int64_t offset(int operand) const { return offsets_[operand]; }

  // Where each operand of `plan` is at this position.
  Pointers pointers(const LoopPlan& plan) const {
    Pointers at = {};
    for (int i = 0; i < plan.operand_count; ++i) at[i] = plan.operands[i].data + offsets_[i];
    return at;
  }

  void advance() {
    for (int d = 0; d < nest_.rank(); ++d) {
      if (index_[d] + 1 < nest_[d].size) {
        move(d, 1);
        return;
      }
      move(d, -index_[d]);
    }
  }

 private:
  void move(int dim, int64_t steps) {
    index_[dim] += steps;
    for (int i = 0; i < kMaxOperands; ++i) offsets_[i] += steps * nest_[dim].strides[i];
  }

  const Nest& nest_;
  std::array<int64_t, kMaxOperands> offsets_ = {};
  std::array<int64_t, kMaxRank> index_;
};

}  // namespace tsh::kernels::cpu

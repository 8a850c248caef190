#pragma once

// From a thread's indices to its elements. All of it is 64-bit, and none of it divides.

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cuda/device/divider.h"
#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"

namespace tsh::kernels::cuda {

// Every launch copies its parameters, so they are kept small. A loop with more dimensions than this
// takes several launches.
inline constexpr int kMaxLaunchRank = 14;

// Strides or offsets in bytes, by operand.
using Offsets = std::array<int64_t, kMaxOperands>;

TSH_HOST_DEVICE inline void advance(Offsets& offsets, const Offsets& strides, int64_t steps) {
  TSH_UNROLL
  for (int i = 0; i < kMaxOperands; ++i) offsets[i] += strides[i] * steps;
}

// The outer dimensions of a loop, innermost first, numbered as one.
struct Nest {
  struct Dimension {
    Divider size;
    Offsets strides;
  };

  int rank;
  std::array<Dimension, kMaxLaunchRank - 1> dims;

  TSH_HOST_DEVICE Offsets locate(int64_t index) const {
    Offsets offsets{};
    TSH_NO_UNROLL
    for (int d = 0; d < rank; ++d) {
      const auto [outer, position] = dims[d].size.divide(index);
      advance(offsets, dims[d].strides, position);
      index = outer;
    }
    return offsets;
  }
};

// The packs at one position of a loop, one for each operand.
struct Packs {
  Offsets offsets;
  Offsets lane_strides;
  int count;

  TSH_HOST_DEVICE int64_t offset(int operand, int lane) const {
    return offsets[operand] + lane * lane_strides[operand];
  }

  // That of the first lane.
  template <typename T>
  TSH_HOST_DEVICE T& element(const Operands& operands, int operand) const {
    return *reinterpret_cast<T*>(operands[operand].data + offsets[operand]);
  }

  TSH_HOST_DEVICE PackAddress address(const Operands& operands, int operand) const {
    return {operands[operand].data + offsets[operand], lane_strides[operand], count};
  }
};

// Cuts each row, which is a run along the innermost dimension, into packs. Consecutive threads take
// consecutive packs, and either way of cutting keeps their accesses close together:
//
//   adjacent      0 0 1 1 1 1 2 2 2 2 3    cut where the output's address suits a vector store
//   interleaved   0 1 2 0 1 2 0 1 2 0 1    for rows that are strided, and so cannot use one
struct PackWalk {
  int64_t pack_count;
  int64_t row_size;
  Divider packs_per_row;
  bool adjacent;
  int output_width_log2;
  Divider::Result interleaving;  // row_size divided by packs_per_row.
  Offsets column_strides;
  Offsets lane_strides;
  Nest rows;

  // The count is zero or less for a pack that only rows of another alignment need.
  template <int Lanes>
  TSH_HOST_DEVICE Packs locate(int64_t index, const std::byte* output) const {
    const auto [row, pack] = packs_per_row.divide(index);
    Offsets offsets = rows.locate(row);
    int64_t column = pack;
    int64_t count = interleaving.quotient + (pack < interleaving.remainder ? 1 : 0);
    if (adjacent) {
      const uintptr_t row_address = reinterpret_cast<uintptr_t>(output) + offsets[0];
      const auto skew = static_cast<int64_t>((row_address >> output_width_log2) % Lanes);
      column = std::max<int64_t>(pack * Lanes - skew, 0);
      count = std::min(int64_t{row_size}, (pack + 1) * Lanes - skew) - column;
    }
    advance(offsets, column_strides, column);
    return {offsets, lane_strides, static_cast<int>(count)};
  }

  // A thread has one position unless the grid is too small. A grid of one thread goes in order.
  template <int Lanes, typename Visitor>
  TSH_HOST_DEVICE void for_each(const Thread& thread, const Operands& operands,
                                Visitor visit) const {
    const auto [blocks, threads] = thread.geometry;
    for (int64_t i = thread.block * threads + thread.index; i < pack_count; i += blocks * threads) {
      const Packs packs = locate<Lanes>(i, operands[0].data);
      if (packs.count > 0) visit(packs);
    }
  }
};

}  // namespace tsh::kernels::cuda

#pragma once

// The parameter types of the kernels for index tensors and masks. Indices are first checked and
// summed into one int64 tensor of element offsets, which gather and scatter then use unchecked.

#include <cstdint>
#include <span>

namespace tsh::kernels {

// What the entries of one index tensor may be, and how far each moves through memory.
struct IndexedDimension {
  int64_t size;
  int64_t stride;
  bool allows_negative;

  constexpr int64_t least() const { return allows_negative ? -size : 0; }
  constexpr bool admits(int64_t index) const { return index >= least() && index < size; }
};

enum class Combine : uint8_t { kReplace, kAdd, kMultiply, kMaximum, kMinimum };

// What a device that scatters in parallel must know of the elements that are stored to.
struct Targets {
  int64_t extent;  // They lie fewer than this many elements past the output's start.
  // Two indices may reach one element though they differ along a dimension in which the output
  // moves and the offsets do not.
  bool overlapping;
};

// Which entries of a sparse tensor lie at one position. Both have room for a number per entry, in
// the device's memory.
struct Grouping {
  std::span<int64_t> group_of_entry;
  std::span<int64_t> first_of_group;
};

}  // namespace tsh::kernels

#pragma once

// The per-element steps of the indexing kernels, shared by the CPU and CUDA.

#include <cstdint>
#include <type_traits>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/common/indexing.h"

namespace tsh::kernels {

// The sum wraps on overflow, since an empty tensor may have any strides. Its offsets are never
// used.
TSH_HOST_DEVICE inline int64_t add_offset(int64_t offset, int64_t index,
                                          const IndexedDimension& dim) {
  return AddScaled()(offset, index < 0 ? index + dim.size : index, dim.stride);
}

// For all but kReplace. Sums and products round to the element's type at each step.
template <typename T>
TSH_HOST_DEVICE T combined(T old, T value, Combine combine) {
  using Arithmetic = std::conditional_t<std::is_class_v<T>, float, T>;
  const auto a = convert<Arithmetic>(old);
  const auto b = convert<Arithmetic>(value);
  if (combine == Combine::kAdd) return convert<T>(Add()(a, b));
  if (combine == Combine::kMultiply) return convert<T>(Multiply()(a, b));
  return convert<T>(combine == Combine::kMaximum ? Maximum()(a, b) : Minimum()(a, b));
}

// A serial implementation of Backend::group_by_merging.
TSH_HOST_DEVICE inline int64_t merge_groups(std::span<const int64_t> keys, int64_t split,
                                            const Grouping& grouping) {
  const auto end = static_cast<int64_t>(keys.size());
  int64_t count = 0;
  for (int64_t a = 0, b = split; a < split || b < end; ++count) {
    const bool takes_a = a < split && (b == end || keys[a] <= keys[b]);
    const bool takes_b = b < end && (a == split || keys[b] <= keys[a]);
    grouping.first_of_group[count] = takes_a ? a : b;
    if (takes_a) grouping.group_of_entry[a++] = count;
    if (takes_b) grouping.group_of_entry[b++] = count;
  }
  return count;
}

}  // namespace tsh::kernels

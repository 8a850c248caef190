#pragma once

// Views that own their sizes and strides, for the steps of an operation that takes several
// launches.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cuda {

using Ints = std::vector<int64_t>;

inline int64_t count_of(IntSpan sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

struct View {
  std::byte* data;
  Dtype dtype;
  Ints sizes;
  Ints strides;

  static View contiguous(std::byte* data, Dtype dtype, Ints sizes) {
    Ints strides(sizes.size(), 1);
    for (size_t d = sizes.size(); d-- > 1;) strides[d - 1] = strides[d] * sizes[d];
    return {data, dtype, std::move(sizes), std::move(strides)};
  }

  // With a stride for every one of `sizes`, and 0 wherever the size of `view` is 1.
  static View broadcast(const StridedView& view, IntSpan sizes) {
    View result = {view.data, view.dtype, {sizes.begin(), sizes.end()}, Ints(sizes.size())};
    for (size_t d = 0, added = sizes.size() - view.sizes.size(); d < view.sizes.size(); ++d)
      result.strides[added + d] = view.sizes[d] == 1 ? 0 : view.strides[d];
    return result;
  }

  static View of(const StridedView& view) { return broadcast(view, view.sizes); }

  // An operand without data, whose offsets count this view's elements.
  View positions() const { return {nullptr, Dtype::kInt8, sizes, strides}; }

  View narrowed(size_t dim, int64_t start, int64_t size) const {
    View result = *this;
    if (start != 0) result.data += start * strides[dim] * element_size(dtype);
    result.sizes[dim] = size;
    return result;
  }

  // Dimension d of the result is dimension order[d] of this view.
  View permuted(IntSpan order) const {
    View result = {data, dtype, {}, {}};
    for (const int64_t d : order) {
      result.sizes.push_back(sizes[d]);
      result.strides.push_back(strides[d]);
    }
    return result;
  }

  operator StridedView() const { return {data, dtype, sizes, strides}; }
};

}  // namespace tsh::kernels::cuda

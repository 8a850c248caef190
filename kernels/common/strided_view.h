#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/common/dtype.h"

namespace tsh {

// PyTorch's own limit for most operations. It lets a set of dimensions be one 64-bit mask.
inline constexpr int kMaxRank = 64;

using IntSpan = std::span<const int64_t>;

namespace kernels {

// All that a kernel knows of a tensor. The caller has checked that every element is in bounds, and
// `data` is aligned to the element size. Strides count elements; an input's may be negative.
struct StridedView {
  std::byte* data;
  Dtype dtype;
  IntSpan sizes;
  IntSpan strides;
  // One element in host memory, whatever the device. A device back end passes it by value.
  bool host_scalar = false;
  // An output that the caller throws away after an interrupt, so the kernel may stop half way.
  bool is_scratch = false;
};

}  // namespace kernels
}  // namespace tsh

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/core/tensor.h"

namespace tsh {

// The two are equal unless the layouts were too intricate to count.
struct BytesUsed {
  int64_t least;
  int64_t most;

  bool exact() const { return least == most; }
};

// How many distinct bytes the tensors address. They lie in one storage, and fit it.
BytesUsed count_bytes_used(std::span<const Tensor> tensors);

struct ByteRange {
  int64_t begin;
  int64_t end;
};

// From a tensor's first byte in its storage to just past its last, gaps included.
ByteRange byte_range(const Tensor& tensor);

// Sorted ranges that hold all the bytes of a tensor with elements. They hold no others, unless that
// would take more than `most`.
std::vector<ByteRange> covering_ranges(const Tensor& tensor, int64_t most);

}  // namespace tsh

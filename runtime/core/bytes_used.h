#pragma once

#include <cstdint>
#include <span>

#include "runtime/core/tensor.h"

namespace tsh {

// The two are equal unless the layouts were too intricate to count.
struct BytesUsed {
  int64_t least;
  int64_t most;

  bool exact() const { return least == most; }
};

// How many distinct bytes the tensors address. They lie in one storage, and fit it.
BytesUsed bytes_reached(std::span<const Tensor> tensors);

}  // namespace tsh

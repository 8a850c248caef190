#pragma once

// Filling `count` contiguous elements with evenly spaced numbers, rounded as PyTorch rounds them.

#include <cstddef>
#include <cstdint>

#include "kernels/common/dtype.h"

namespace tsh::kernels::cpu {

void count_integers(std::byte* data, Dtype dtype, int64_t count, int64_t start, int64_t step);
void count_reals(std::byte* data, Dtype dtype, int64_t count, double start, double step);

// From `first` to `last`, both included. `count` is at least 2.
void space_evenly(std::byte* data, Dtype dtype, int64_t count, double first, double last);

}  // namespace tsh::kernels::cpu

#pragma once

// Stand-ins for cuBLAS and CUB. Each keeps to what Driver promises and no more, and refuses what
// the library would.

#include "tests/host_driver/device_memory.h"

namespace tsh::kernels::cuda {

Status sort_plainly(const DeviceMemory& memory, Pairs& pairs, int first_bit, int end_bit);
Status select_plainly(const DeviceMemory& memory, std::byte* positions, std::byte* count,
                      const std::byte* mask, int64_t first, int64_t end);

}  // namespace tsh::kernels::cuda

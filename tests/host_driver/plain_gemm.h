#pragma once

#include <functional>

#include "kernels/cuda/driver.h"

namespace tsh::kernels::cuda {

// The host's memory behind some bytes of the device's, or null if they are not all there.
using Resolve = std::function<std::byte*(const std::byte* device, size_t bytes)>;

// In place of cuBLAS. Returns false for arguments that it would refuse.
bool multiply_plainly(const Gemm& gemm, const Resolve& resolve);

}  // namespace tsh::kernels::cuda

#pragma once

// The module's calls into CUB and cuBLAS, each compiled in a file of its own. They are those of
// Driver, and like all its work they go to the default stream.

#include <cuda_runtime.h>

#include "kernels/cuda/driver.h"

namespace tsh::kernels::cuda {

inline constexpr cudaStream_t kStream = nullptr;

cudaError_t cub_sort(Pairs& pairs, int first_bit, int end_bit);
cudaError_t cub_select(int64_t* positions, int64_t* count, const uint8_t* mask, int64_t first,
                       int64_t end);

Status cublas_multiply(const Gemm& gemm);

}  // namespace tsh::kernels::cuda

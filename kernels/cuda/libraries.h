#pragma once

// What the module's files offer each other. All work goes to the default stream.

#include <cuda_runtime.h>

#include "kernels/cuda/driver.h"

namespace tsh::kernels::cuda {

inline constexpr cudaStream_t kStream = nullptr;

// In stream order.
cudaError_t allocate_on_device(void*& data, size_t bytes);
cudaError_t free_on_device(void* data);

const void* entry_point(int kernel);  // Of the member of Kernels at that index.

// These three are as in Driver.
cudaError_t cub_sort(Pairs& pairs, int first_bit, int end_bit);
cudaError_t cub_select(int64_t* positions, int64_t* count, const uint8_t* mask, int64_t first,
                       int64_t end);

Status cublas_multiply(const Gemm& gemm);

}  // namespace tsh::kernels::cuda

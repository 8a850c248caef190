// The real driver: all that the project asks of the CUDA runtime, and its own kernels.

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "kernels/cuda/driver.h"
#include "kernels/cuda/kernel_list.h"
#include "kernels/cuda/libraries.h"

namespace tsh::kernels::cuda {
namespace {

// Without __grid_constant__, each thread would copy the parameters before indexing into them.
// Without a count of resident blocks, ptxas spills registers to make room for more of them.
template <typename Kernel>
__global__ void __launch_bounds__(kBlockThreads, 2) run(const __grid_constant__ Kernel kernel) {
  const Thread thread = {
      {gridDim.x, static_cast<int>(blockDim.x)}, blockIdx.x, static_cast<int>(threadIdx.x)};
  if constexpr (Phased<Kernel>) {
    __shared__ typename Kernel::Shared shared;
    TSH_UNROLL
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      if (phase > 0) __syncthreads();
      kernel.run(thread, phase, shared);
    }
  } else {
    kernel.run(thread);
  }
}

template <typename... Members>
const void* entry_point(TypeList<Members...>, int kernel) {
  static const std::array entries = {reinterpret_cast<const void*>(&run<Members>)...};
  return entries[kernel];
}

Status::Code code_of(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return Status::kOk;
    case cudaErrorStubLibrary:
      return Status::kNoDriver;
    case cudaErrorInsufficientDriver: {
      // The runtime reports a missing driver as an old one, of version 0.
      int version = 0;
      const bool installed = cudaDriverGetVersion(&version) == cudaSuccess && version > 0;
      return installed ? Status::kDriverTooOld : Status::kNoDriver;
    }
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion:
      return Status::kDriverTooOld;
    case cudaErrorNoDevice:
      return Status::kNoGpu;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return Status::kGpuTooOld;
    case cudaErrorMemoryAllocation:
      return Status::kOutOfMemory;
    default:
      return Status::kFailed;
  }
}

Status status_of(cudaError_t error) {
  if (error == cudaSuccess) return {};
  (void)cudaGetLastError();  // Returns `error` again, and keeps it from being reported twice.
  return {code_of(error), cudaGetErrorString(error)};
}

// Uses the first visible GPU and its default stream.
class RuntimeDriver final : public Driver {
 public:
  Status start() override {
    cudaError_t error = cudaSetDevice(kDevice);

    // Asking about a kernel loads it, which fails if the module has no code that this GPU runs.
    cudaFuncAttributes attributes;
    if (error == cudaSuccess) error = cudaFuncGetAttributes(&attributes, entry_point(Kernels{}, 0));

    // By default the pool gives freed memory back to the system at each synchronisation.
    uint64_t keep = UINT64_MAX;
    cudaMemPool_t pool = nullptr;
    if (error == cudaSuccess) error = cudaDeviceGetDefaultMemPool(&pool, kDevice);
    if (error == cudaSuccess)
      error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);
    return status_of(error);
  }

  Status allocate(std::byte*& data, size_t bytes, Contents contents) override {
    cudaError_t error = cudaMallocAsync(&data, bytes, kStream);
    if (error == cudaSuccess && contents == Contents::kZeros) {
      error = cudaMemsetAsync(data, 0, bytes, kStream);
    }
    return status_of(error);
  }

  Status deallocate(std::byte* data) override { return status_of(cudaFreeAsync(data, kStream)); }

  // Pageable memory is copied to a staging buffer before the call returns.
  Status upload(std::byte* device, const std::byte* host, size_t bytes) override {
    return status_of(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, kStream));
  }

  Status download(std::byte* host, const std::byte* device, size_t bytes) override {
    return status_of(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
  }

  Status launch(int kernel, Geometry geometry, const void* parameters) override {
    if (geometry.blocks > kMaxBlocks) return status_of(cudaErrorInvalidConfiguration);
    void* argument = const_cast<void*>(parameters);
    return status_of(cudaLaunchKernel(entry_point(Kernels{}, kernel), dim3(geometry.blocks),
                                      dim3(geometry.threads), &argument, 0, kStream));
  }

  Status synchronize() override { return status_of(cudaStreamSynchronize(kStream)); }

  Status multiply(const Gemm& gemm) override { return cublas_multiply(gemm); }

  Status sort(Pairs& pairs, int first_bit, int end_bit) override {
    return status_of(cub_sort(pairs, first_bit, end_bit));
  }

  Status select(std::byte* positions, std::byte* count, const std::byte* mask, int64_t first,
                int64_t end) override {
    return status_of(cub_select(reinterpret_cast<int64_t*>(positions),
                                reinterpret_cast<int64_t*>(count),
                                reinterpret_cast<const uint8_t*>(mask), first, end));
  }

 private:
  static constexpr int kDevice = 0;
};

}  // namespace
}  // namespace tsh::kernels::cuda

tsh::kernels::cuda::Driver* tensorsh_cuda_driver() {
  static auto* const driver = new tsh::kernels::cuda::RuntimeDriver;
  return driver;
}

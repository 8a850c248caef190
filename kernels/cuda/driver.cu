// The real driver: all that the project asks of the CUDA runtime.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <future>

#include "kernels/cuda/driver.h"
#include "kernels/cuda/libraries.h"

namespace tsh::kernels::cuda {
namespace {

constexpr int kDevice = 0;

cudaMemPool_t pool = nullptr;  // A share of a GPU, as some clouds rent out, may have none.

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
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return Status::kDriverMismatch;
    case cudaErrorJitCompilerNotFound:
      return Status::kNoCompiler;
    case cudaErrorDevicesUnavailable:
      return Status::kGpuBusy;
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

// Asking about a kernel loads the module, which fails if it has no code that this GPU runs. That
// takes long only if the driver compiles it, and does not find the result of an earlier run.
cudaError_t load_kernels(void (*on_compiling)(int major, int minor)) {
  int major = 0;
  int minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, kDevice);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, kDevice);
  std::future<cudaError_t> loading = std::async(std::launch::async | std::launch::deferred, [] {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, entry_point(0));
  });
  if (loading.wait_for(std::chrono::seconds(1)) == std::future_status::timeout)
    on_compiling(major, minor);
  return loading.get();
}

cudaError_t find_pool() {
  int is_supported = 0;
  cudaError_t error =
      cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, kDevice);
  if (error != cudaSuccess || is_supported == 0) return error;
  error = cudaDeviceGetDefaultMemPool(&pool, kDevice);
  // By default the pool gives freed memory back to the system at each synchronisation.
  uint64_t keep = UINT64_MAX;
  return error == cudaSuccess
             ? cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep)
             : error;
}

// Uses the first visible GPU and its default stream.
class RuntimeDriver final : public Driver {
 public:
  Status start(void (*on_compiling)(int major, int minor)) override {
    cudaError_t error = cudaSetDevice(kDevice);
    if (error == cudaSuccess) error = load_kernels(on_compiling);
    if (error == cudaSuccess) error = find_pool();
    return status_of(error);
  }

  Status allocate(std::byte*& data, size_t bytes, Contents contents) override {
    void* block = nullptr;
    cudaError_t error = allocate_on_device(block, bytes);
    data = static_cast<std::byte*>(block);
    if (error == cudaSuccess && contents == Contents::kZeros)
      error = cudaMemsetAsync(data, 0, bytes, kStream);
    return status_of(error);
  }

  Status deallocate(std::byte* data) override { return status_of(free_on_device(data)); }

  Status release_cached_memory() override {
    return pool != nullptr ? status_of(cudaMemPoolTrimTo(pool, 0)) : Status();
  }

  // Only the synchronous copy promises to have staged pageable memory when it returns.
  Status upload(std::byte* device, const std::byte* host, size_t bytes) override {
    return status_of(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
  }

  Status download(std::byte* host, const std::byte* device, size_t bytes) override {
    return status_of(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
  }

  Status launch(int kernel, Geometry geometry, const void* parameters) override {
    if (geometry.blocks > kMaxBlocks) return status_of(cudaErrorInvalidConfiguration);
    void* argument = const_cast<void*>(parameters);
    return status_of(cudaLaunchKernel(entry_point(kernel), dim3(geometry.blocks),
                                      dim3(geometry.threads), &argument, 0, kStream));
  }

  // The pool learns of finished frees from a wait, which on an idle stream returns at once.
  Status poll() override {
    const cudaError_t error = cudaStreamQuery(kStream);
    if (error == cudaErrorNotReady) return {Status::kWorking};
    return status_of(error == cudaSuccess ? cudaStreamSynchronize(kStream) : error);
  }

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
};

}  // namespace

cudaError_t allocate_on_device(void*& data, size_t bytes) {
  return pool != nullptr ? cudaMallocAsync(&data, bytes, kStream) : cudaMalloc(&data, bytes);
}

cudaError_t free_on_device(void* data) {
  return pool != nullptr ? cudaFreeAsync(data, kStream) : cudaFree(data);
}

}  // namespace tsh::kernels::cuda

tsh::kernels::cuda::Driver* tensorsh_cuda_driver() {
  static auto* const driver = new tsh::kernels::cuda::RuntimeDriver;
  return driver;
}

// The calls of the CUDA runtime that the module, CUB and nvcc's launch stubs make.

#include <cuda_runtime_api.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <thread>

#include "tests/ptx/device.h"

namespace {

using tsh::ptx::Device;
using tsh::ptx::setting;

constexpr size_t kMaxStaticShared = 48 << 10;

cudaError_t standing_error() {
  return Device::get().fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

// Work that is queued: its fault shows only in a later call.
template <typename Work>
cudaError_t queue(Work work) {
  if (standing_error() != cudaSuccess) return standing_error();
  try {
    return work(Device::get());
  } catch (const tsh::ptx::Fault& fault) {
    Device::get().fault = std::string("in the PTX stand-in, ") + fault.what();
    return cudaSuccess;
  }
}

std::byte* on_device(const void* address, size_t bytes) {
  return Device::get().memory.at(std::bit_cast<uint64_t>(address), bytes);
}

cudaError_t allocate(void** data, size_t bytes) {
  return queue([&](Device& device) {
    *data = std::bit_cast<void*>(device.allocate(bytes));
    return *data != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t release(void* data, bool to_pool) {
  return queue([&](Device& device) {
    device.release(std::bit_cast<uint64_t>(data), to_pool);
    return cudaSuccess;
  });
}

bool has_pools() { return setting("pools", 1) != 0; }

// What nvcc's code hands over to register a fat binary.
struct FatBinaryWrapper {
  int magic;
  int version;
  void* data;
};

struct {
  dim3 grid;
  dim3 block;
} pending_launch;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA chose the names.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return &static_cast<FatBinaryWrapper*>(wrapper)->data;
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}

void __cudaRegisterFunction(void** fat_binary, const char* handle, char*, const char* name, int,
                            void*, void*, void*, void*, int*) {
  Device::get().add_kernel(handle, *fat_binary, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t, void*) {
  pending_launch = {grid, block};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
  *grid = pending_launch.grid;
  *block = pending_launch.block;
  *shared = 0;
  *static_cast<cudaStream_t*>(stream) = nullptr;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* handle) {
  *kernel = handle;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

cudaError_t cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t) {
  return queue([&](Device& device) {
    const tsh::ptx::Function* kernel = device.kernel(handle);
    if (kernel == nullptr) return cudaErrorNoKernelImageForDevice;
    if (grid.x < 1 || grid.x > INT32_MAX || block.x < 1 || block.x > kernel->max_threads ||
        grid.y * grid.z * block.y * block.z != 1 || shared > 0 ||
        kernel->shared_bytes > kMaxStaticShared) {
      return cudaErrorInvalidConfiguration;
    }
    if (setting("refused_launches") != 0) return cudaErrorLaunchOutOfResources;
    device.launch(*kernel, grid.x, block.x, arguments);
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* handle) {
  std::this_thread::sleep_for(std::chrono::milliseconds(setting("compile_ms")));
  *attributes = {};
  attributes->ptxVersion = attributes->binaryVersion = Device::get().ptx_version_of(handle);
  return attributes->ptxVersion > 0 ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* count, const void*, int,
                                                                   size_t, unsigned) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int) { return static_cast<cudaError_t>(setting("start_error")); }

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  // clang-format off
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = Device::get().capability() / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = Device::get().capability() % 10; break;
    case cudaDevAttrMemoryPoolsSupported: *value = has_pools() ? 1 : 0; break;
    case cudaDevAttrMultiProcessorCount: *value = 4; break;
    case cudaDevAttrMaxGridDimX: *value = INT32_MAX; break;
    default: return cudaErrorInvalidValue;
  }
  // clang-format on
  return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) {
  *pool = reinterpret_cast<cudaMemPool_t>(&Device::get());
  return has_pools() ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) {
  Device::get().trim_pool();
  return standing_error();
}

cudaError_t cudaMalloc(void** data, size_t bytes) { return allocate(data, bytes); }
cudaError_t cudaFree(void* data) { return release(data, false); }

cudaError_t cudaMallocAsync(void** data, size_t bytes, cudaStream_t) {
  return has_pools() ? allocate(data, bytes) : cudaErrorNotSupported;
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  return has_pools() ? release(data, true) : cudaErrorNotSupported;
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t) {
  return queue([&](Device&) {
    if (setting("idle") == 0) std::memset(on_device(data, bytes), value, bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  queue([&](Device&) {
    std::memcpy(kind == cudaMemcpyDeviceToHost ? to : on_device(to, bytes),
                kind == cudaMemcpyHostToDevice ? from : on_device(from, bytes), bytes);
    return cudaSuccess;
  });
  return standing_error();
}

// A real one may read or write the host's memory after it has returned.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  return kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToHost
             ? cudaErrorNotSupported
             : cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaStreamQuery(cudaStream_t) {
  return Device::get().is_busy ? cudaErrorNotReady : standing_error();
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  while (Device::get().is_busy) std::this_thread::sleep_for(std::chrono::seconds(1));
  Device::get().wait();
  return standing_error();
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorLaunchFailure ? Device::get().fault.c_str()
                                         : "an error of the PTX stand-in";
}

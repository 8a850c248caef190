#include "runtime/core/device.h"

#include "kernels/common/cuda_module.h"
#include "kernels/cpu/cpu.h"
#include "runtime/core/extended_backend.h"

namespace tsh {

std::string_view name_of(Device device) {
  if (device == Device::kCpu) return "cpu";
  return device == Device::kCuda ? "cuda:0" : "meta";
}

kernels::Backend* backend_of(Device device) {
  if (device == Device::kMeta) return nullptr;
  static std::array<kernels::Backend*, 2> backends;
  kernels::Backend*& backend = backends[device == Device::kCpu ? 0 : 1];
  if (backend == nullptr) {
    backend = &with_extended_dtypes(device == Device::kCpu ? kernels::cpu::backend()
                                                           : kernels::cuda_backend());
  }
  return backend;
}

}  // namespace tsh

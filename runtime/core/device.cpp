#include "runtime/core/device.h"

#include "kernels/common/cuda_module.h"
#include "kernels/cpu/cpu.h"

namespace tsh {

std::string_view name_of(Device device) {
  if (device == Device::kCpu) return "cpu";
  return device == Device::kCuda ? "cuda:0" : "meta";
}

kernels::Backend* backend_of(Device device) {
  if (device == Device::kCpu) return &kernels::cpu::backend();
  return device == Device::kCuda ? &kernels::cuda_backend() : nullptr;
}

}  // namespace tsh

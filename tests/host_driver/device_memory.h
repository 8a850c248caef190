#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "kernels/cuda/driver.h"

namespace tsh::kernels::cuda {

// What memory holds before anything is stored to it, so that nothing can rely on zeros.
inline constexpr int kJunkByte = 0xA5;

inline constexpr Status kNotDeviceMemory = {
    Status::kFailed, "the host driver was given an address outside device memory"};

// Heap blocks behind addresses that no processor can follow: host code that dereferences a device
// pointer faults at once, as it would with a real GPU.
class DeviceMemory {
 public:
  // Returns null when the pretended device is full.
  std::byte* allocate(size_t bytes, Contents contents);

  // Returns false unless `device` came from allocate() and is still live.
  bool deallocate(const std::byte* device);

  // The memory behind `device`, or null unless all `bytes` lie within one live allocation.
  std::byte* resolve(const std::byte* device, size_t bytes) const;

 private:
  struct Block {
    std::byte* host;
    size_t bytes;
  };

  std::map<uintptr_t, Block> blocks_;  // By device address.
  size_t used_ = 0;
};

}  // namespace tsh::kernels::cuda

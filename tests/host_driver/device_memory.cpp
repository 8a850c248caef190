#include "tests/host_driver/device_memory.h"

#include <bit>
#include <cstdlib>
#include <cstring>

namespace tsh::kernels::cuda {
namespace {

constexpr size_t kCapacity = size_t{8} << 30;

// Above the address space of a process, yet below the top byte, which AArch64 ignores.
constexpr uintptr_t kDeviceTag = uintptr_t{1} << 54;

}  // namespace

std::byte* DeviceMemory::allocate(size_t bytes, Contents contents) {
  if (bytes > kCapacity - used_) return nullptr;
  auto* host = static_cast<std::byte*>(std::calloc(bytes, 1));
  if (host == nullptr) return nullptr;
  if (contents == Contents::kAnything) std::memset(host, kJunkByte, bytes);
  const uintptr_t address = reinterpret_cast<uintptr_t>(host) | kDeviceTag;
  blocks_[address] = {host, bytes};
  used_ += bytes;
  return std::bit_cast<std::byte*>(address);
}

bool DeviceMemory::deallocate(const std::byte* device) {
  const auto entry = blocks_.extract(reinterpret_cast<uintptr_t>(device));
  if (entry.empty()) return false;
  std::free(entry.mapped().host);
  used_ -= entry.mapped().bytes;
  return true;
}

std::byte* DeviceMemory::resolve(const std::byte* device, size_t bytes) const {
  const auto address = reinterpret_cast<uintptr_t>(device);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  const size_t offset = address - start;
  return offset < block.bytes && bytes <= block.bytes - offset ? block.host + offset : nullptr;
}

}  // namespace tsh::kernels::cuda

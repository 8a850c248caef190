#include "tests/ptx/device.h"

#include <fmt/ranges.h>

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <span>

#include "tests/ptx/grid.h"

namespace tsh::ptx {
namespace {

constexpr int64_t kDefaultCapacity = int64_t{8} << 30;

template <typename Number>
Number number_after(std::string_view text, std::string_view label, Number otherwise) {
  const size_t at = text.find(label);
  if (at != std::string_view::npos)
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), otherwise);
  return otherwise;
}

// Its header has a magic number and a version in 8 bytes, and then the size of the rest.
std::string_view contents_of(const void* fat_binary) {
  const auto* bytes = static_cast<const char*>(fat_binary);
  uint64_t size = 0;
  std::memcpy(&size, bytes + 8, sizeof size);
  return {bytes + 16, size};
}

}  // namespace

int64_t setting(std::string_view name, int64_t otherwise) {
  const char* all = std::getenv("TENSORSH_PTX");
  if (all == nullptr) return otherwise;
  return number_after(fmt::format(",{}", all), fmt::format(",{}=", name), otherwise);
}

Device& Device::get() {
  static Device& device = *new Device();
  return device;
}

void Device::add_kernel(const void* handle, const void* fat_binary, std::string_view name) {
  kernels_[handle] = {fat_binary, name};
}

// As NVIDIA's driver does, it takes the newest PTX that is not too new.
Device::Image* Device::image_of(const void* fat_binary) {
  if (const auto known = images_.find(fat_binary); known != images_.end()) return &known->second;
  const std::string_view contents = contents_of(fat_binary);
  constexpr std::string_view kTarget = "\n.target sm_";
  int newest = 0;
  std::string_view text;
  for (size_t at = 0; (at = contents.find(kTarget, at)) != std::string_view::npos;) {
    const std::string_view found = contents.substr(at, contents.find('\0', at) - at);
    at += found.size();
    const int version = number_after(found, kTarget, 0);
    if (version <= newest || version > capability()) continue;
    newest = version;
    text = found;
  }
  if (newest == 0) return nullptr;
  return &images_.emplace(fat_binary, Image{newest, Module(text, memory)}).first->second;
}

const Function* Device::kernel(const void* handle) {
  const auto [fat_binary, name] = kernels_.at(handle);
  Image* image = image_of(fat_binary);
  return image != nullptr ? &image->module.function(name) : nullptr;
}

int Device::ptx_version_of(const void* handle) {
  const Image* image = image_of(kernels_.at(handle).fat_binary);
  return image != nullptr ? image->version : 0;
}

void Device::launch(const Function& kernel, uint32_t blocks, uint32_t threads, void** arguments) {
  ++launches_;
  if (setting("log") != 0) {
    const std::span parameters(static_cast<const uint8_t*>(arguments[0]),
                               kernel.parameters[0].size);
    fmt::print(stderr, "launch {} {} {} {:02x}\n", kernel.name, blocks, threads,
               fmt::join(parameters, ""));
  }
  is_busy |= launches_ == setting("endless_launch");
  if (launches_ == setting("failing_launch")) throw Fault("an injected fault");
  if (setting("idle") != 0) return;
  // CUB's threads meet through flags and warp barriers, which the check of races does not follow.
  const bool is_ours = kernel.name.find("N3cub") == std::string_view::npos;
  run_grid({kernel, blocks, threads, arguments, is_ours, static_cast<int>(setting("skew"))},
           memory);
}

uint64_t Device::allocate(size_t bytes) {
  const int64_t failing = setting("failing_allocation");
  if (++allocations_ >= failing && failing > 0) return 0;
  if (bytes > setting("capacity", kDefaultCapacity) - (used_ + outstanding_ + cached_)) return 0;
  const uint64_t address = memory.allocate(bytes);
  if (address != 0) used_ += bytes;
  return address;
}

void Device::release(uint64_t address, bool to_pool) {
  const size_t bytes = memory.release(address);
  used_ -= bytes;
  if (to_pool) outstanding_ += bytes;
}

void Device::trim_pool() {
  if (setting("log") != 0) fmt::print(stderr, "trim {}\n", cached_);
  cached_ = 0;
}

}  // namespace tsh::ptx

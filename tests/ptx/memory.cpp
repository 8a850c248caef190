#include "tests/ptx/memory.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "tests/ptx/program.h"

namespace tsh::ptx {
namespace {

// A larger region is left as untouched pages, and is not watched for races.
constexpr size_t kLargestWatched = size_t{4} << 20;
constexpr uint32_t kSeveralThreads = UINT32_MAX;

}  // namespace

Memory::Region Memory::make_region(size_t bytes) {
  Region region = {
      std::unique_ptr<std::byte, Free>(static_cast<std::byte*>(std::calloc(bytes + 1, 1))), bytes};
  if (region.data && bytes <= kLargestWatched) std::memset(region.data.get(), kJunk, bytes);
  return region;
}

uint64_t Memory::allocate(size_t bytes) {
  Region region = make_region(bytes);
  if (!region.data) return 0;
  regions_.push_back(std::move(region));
  return start_of(regions_.size() - 1);
}

size_t Memory::release(uint64_t address) {
  at(address, 0);
  if (address != start_of(region_of(address))) throw Fault("a free inside an allocation");
  return std::exchange(regions_[region_of(address)], {}).size;
}

void Memory::reset(Window window, size_t bytes) { regions_[window] = make_region(bytes); }

std::byte* Memory::at(uint64_t address, size_t bytes) const {
  const uint64_t index = region_of(address);
  if (index >= regions_.size()) throw Fault("an access outside device memory");
  const Region& region = regions_[index];
  if (!region.data) throw Fault("an access to freed memory");
  const uint64_t offset = address - start_of(index);
  if (offset > region.size || bytes > region.size - offset) {
    throw Fault(fmt::format("an access out of bounds: {} bytes at byte {} of {}", bytes, offset,
                            region.size));
  }
  return region.data.get() + offset;
}

void Memory::check_race(uint64_t address, size_t bytes, const Access& access) {
  Region& region = regions_[region_of(address)];
  if (region.size > kLargestWatched) return;
  region.histories.resize(region.size);
  const uint64_t offset = address - start_of(region_of(address));
  const auto is_another = [&](uint32_t thread) { return thread != 0 && thread != access.thread; };
  for (size_t i = 0; i < bytes; ++i) {
    History& history = region.histories[offset + i];
    if (history.epoch != access.epoch) history = {access.epoch, 0, 0};
    if (access.stored == nullptr) {
      if (is_another(history.writer)) throw Fault("a race: it reads what another thread wrote");
      history.reader = is_another(history.reader) ? kSeveralThreads : access.thread;
      continue;
    }
    if (is_another(history.reader)) throw Fault("a race: it writes what another thread read");
    if (is_another(history.writer) && access.stored[i] != region.data.get()[offset + i])
      throw Fault("a race: two threads write different values");
    history.writer = is_another(history.writer) ? kSeveralThreads : access.thread;
  }
}

}  // namespace tsh::ptx

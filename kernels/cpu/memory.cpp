// Small blocks come from malloc. Large ones are mapped, because what they cost is page faults: huge
// pages make those few, and a cache of freed mappings spares a loop from paying them again.

#include "kernels/cpu/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>

#include "kernels/cpu/cache.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>  // Its macros do nothing without AddressSanitizer.
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace tsh::kernels::cpu {
namespace {

constexpr size_t kMappedBytes = size_t{256} << 10;
constexpr size_t kGranule = size_t{64} << 10;  // A multiple of any page size.
constexpr size_t kHugePage = size_t{2} << 20;

// More zeros than this get a fresh mapping, whose pages cost nothing until they are touched.
constexpr size_t kMaxClearedBytes = size_t{4} << 20;

using Mapping = std::span<std::byte>;

constexpr size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Always leaves some slack, where AddressSanitizer can see an overrun.
constexpr size_t mapped_size(size_t bytes) { return round_up(bytes + kCacheLine, kGranule); }

std::byte* map(size_t size) {
  const size_t padding = size > kHugePage ? kHugePage : 0;
  void* address =
      mmap(nullptr, size + padding, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(address);
  if (padding == 0) return start;
  const size_t lead = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  if (lead != 0) munmap(start, lead);
  munmap(start + lead + size, padding - lead);
  madvise(start + lead, size, MADV_HUGEPAGE);
  return start + lead;
}

class MappingCache {
 public:
  static constexpr size_t kCapacity = size_t{272} << 20;

  // The most recently freed is the likeliest to be in the processor's cache.
  std::byte* take(size_t size) {
    const std::scoped_lock lock(mutex_);
    for (size_t i = count_; i-- > 0;) {
      if (mappings_[i].size() == size) return remove(i).data();
    }
    return nullptr;
  }

  void put(Mapping mapping) {
    const std::scoped_lock lock(mutex_);
    while (count_ == mappings_.size() || bytes_ + mapping.size() > kCapacity) unmap_oldest();
    ASAN_POISON_MEMORY_REGION(mapping.data(), mapping.size());
    mappings_[count_++] = mapping;
    bytes_ += mapping.size();
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (count_ > 0) unmap_oldest();
  }

 private:
  Mapping remove(size_t index) {
    const Mapping mapping = mappings_[index];
    std::shift_left(mappings_.begin() + index, mappings_.begin() + count_, 1);
    --count_;
    bytes_ -= mapping.size();
    ASAN_UNPOISON_MEMORY_REGION(mapping.data(), mapping.size());
    return mapping;
  }

  void unmap_oldest() {
    const Mapping oldest = remove(0);
    munmap(oldest.data(), oldest.size());
  }

  std::mutex mutex_;
  std::array<Mapping, 16> mappings_;  // Oldest first.
  size_t count_ = 0;
  size_t bytes_ = 0;
};

constinit MappingCache cache;

// Not inlined, or GCC turns malloc and this into calloc, which bypasses malloc's own cache.
[[gnu::noinline]] std::byte* cleared(void* data, size_t bytes, Contents contents) {
  if (data != nullptr && contents == Contents::kZeros) std::memset(data, 0, bytes);
  return static_cast<std::byte*>(data);
}

// Aligns by hand, as posix_memalign also bypasses malloc's cache. The byte before the block holds
// its distance from the start of the allocation.
std::byte* allocate_small(size_t bytes) {
  auto* start = static_cast<std::byte*>(std::malloc(bytes + kCacheLine));
  if (start == nullptr) return nullptr;
  const size_t lead = kCacheLine - reinterpret_cast<uintptr_t>(start) % kCacheLine;
  start[lead - 1] = static_cast<std::byte>(lead);
  ASAN_POISON_MEMORY_REGION(start, lead);
  ASAN_POISON_MEMORY_REGION(start + lead + bytes, kCacheLine - lead);
  return start + lead;
}

void free_small(std::byte* data) {
  ASAN_UNPOISON_MEMORY_REGION(data - 1, 1);
  std::free(data - static_cast<size_t>(data[-1]));
}

std::byte* try_allocate(size_t bytes, Contents contents) {
  if (bytes < kMappedBytes) return cleared(allocate_small(bytes), bytes, contents);
  if (bytes > block_limit) return nullptr;
  const size_t size = mapped_size(bytes);
  const bool may_reuse = contents == Contents::kAnything || bytes <= kMaxClearedBytes;
  std::byte* data = may_reuse ? cleared(cache.take(size), bytes, contents) : nullptr;
  if (data == nullptr) data = map(size);
  if (data != nullptr) {
    ASAN_POISON_MEMORY_REGION(data + bytes, size - bytes);
  }
  return data;
}

}  // namespace

std::byte* allocate_block(size_t bytes, Contents contents) {
  if (std::byte* data = try_allocate(bytes, contents)) return data;
  cache.clear();
  return try_allocate(bytes, contents);
}

void free_block(std::byte* data, size_t bytes) noexcept {
  if (bytes < kMappedBytes) return free_small(data);
  const size_t size = mapped_size(bytes);
  ASAN_UNPOISON_MEMORY_REGION(data + bytes, size - bytes);
  if (size <= MappingCache::kCapacity) {
    cache.put({data, size});
  } else {
    munmap(data, size);
  }
}

bool has_address_space(size_t bytes) {
  static const bool is_limited = [] {
    rlimit limit{};
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  }();
  const auto fits = [&] {
    void* trial = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
  };
  if (!is_limited || fits()) return true;
  cache.clear();
  return fits();
}

}  // namespace tsh::kernels::cpu

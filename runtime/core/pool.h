// Free lists by size for small objects, as malloc would be the larger part of making a view. Slabs
// are never given back: each list is as long as the most objects that were alive at once.

#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tsh::pool {

inline constexpr size_t kGrain = alignof(std::max_align_t);
inline constexpr size_t kLargest = 256;

struct FreeBlock {
  FreeBlock* next;
};

inline std::array<FreeBlock*, kLargest / kGrain + 1> free_lists;

// False under AddressSanitizer, from which a reused block would hide a use after free.
extern const bool kEnabled;

constexpr size_t grains_in(size_t size) { return (size + kGrain - 1) / kGrain; }

void* allocate_slowly(size_t size);

inline void* allocate(size_t size) {
  if (size > kLargest) return ::operator new(size);
  FreeBlock*& first = free_lists[grains_in(size)];
  return first != nullptr ? std::exchange(first, first->next) : allocate_slowly(size);
}

inline void free(void* block, size_t size) {
  if (size > kLargest || !kEnabled) return ::operator delete(block);
  FreeBlock*& first = free_lists[grains_in(size)];
  first = ::new (block) FreeBlock{first};
}

}  // namespace tsh::pool

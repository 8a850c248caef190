// Recently freed small blocks, kept by size, as malloc would be the larger part of making a view.
// The lists are short, so that what a script frees goes back to malloc and can serve any purpose.

#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tsh::pool {

inline constexpr size_t kGrain = 8;
inline constexpr size_t kLargest = 256;

struct FreeBlock {
  FreeBlock* next;
};

struct FreeList {
  FreeBlock* first;
  size_t room;  // Always 0 under AddressSanitizer, from which reuse would hide a use after free.
};

// By size, in grains. Every size is a whole number of them, and at least one.
extern std::array<FreeList, kLargest / kGrain + 1> free_lists;

inline void* allocate(size_t size) {
  if (size > kLargest || free_lists[size / kGrain].first == nullptr) return ::operator new(size);
  FreeList& list = free_lists[size / kGrain];
  ++list.room;
  return std::exchange(list.first, list.first->next);
}

inline void free(void* block, size_t size) {
  if (size > kLargest || free_lists[size / kGrain].room == 0) return ::operator delete(block);
  FreeList& list = free_lists[size / kGrain];
  --list.room;
  list.first = ::new (block) FreeBlock{list.first};
}

bool is_enabled();

}  // namespace tsh::pool

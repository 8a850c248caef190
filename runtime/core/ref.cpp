#include "runtime/core/ref.h"

#include <array>
#include <new>

namespace tsh {
namespace {

constexpr size_t kGrain = alignof(std::max_align_t);
constexpr size_t kSlabBytes = 16384;
#ifdef TENSORSH_SANITIZE
constexpr size_t kLargestPooled = 0;  // A reused block would hide a use after free.
#else
constexpr size_t kLargestPooled = 256;
#endif

struct FreeBlock {
  FreeBlock* next;
};

// Slabs are never given back: each list is as long as the most objects that were alive at once.
std::array<FreeBlock*, kLargestPooled / kGrain + 1> free_lists;

size_t grains_in(size_t size) { return (size + kGrain - 1) / kGrain; }

[[gnu::cold]] void add_slab(size_t grains) {
  auto* slab = static_cast<std::byte*>(::operator new(kSlabBytes));
  const size_t size = grains * kGrain;
  for (size_t i = kSlabBytes / size; i-- > 0;) RefCounted::operator delete(slab + i * size, size);
}

}  // namespace

void* RefCounted::operator new(size_t size) {  // NOLINT(misc-new-delete-overloads)
  if (size > kLargestPooled) return ::operator new(size);
  FreeBlock*& first = free_lists[grains_in(size)];
  if (first == nullptr) add_slab(grains_in(size));
  return std::exchange(first, first->next);
}

void RefCounted::operator delete(void* block, size_t size) {
  if (size > kLargestPooled) return ::operator delete(block);
  FreeBlock*& first = free_lists[grains_in(size)];
  first = ::new (block) FreeBlock{first};
}

void RefCounted::destroy() const noexcept { delete this; }

}  // namespace tsh

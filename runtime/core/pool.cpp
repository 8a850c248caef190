#include "runtime/core/pool.h"

namespace tsh::pool {

#ifdef TENSORSH_SANITIZE
const bool kEnabled = false;
#else
const bool kEnabled = true;
#endif

void* allocate_slowly(size_t size) {
  if (!kEnabled) return ::operator new(size);
  constexpr size_t kSlabBytes = 16384;
  auto* slab = static_cast<std::byte*>(::operator new(kSlabBytes));
  const size_t step = grains_in(size) * kGrain;
  for (size_t i = kSlabBytes / step - 1; i > 0; --i) free(slab + i * step, size);
  return slab;
}

}  // namespace tsh::pool

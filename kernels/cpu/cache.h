#pragma once

// Prefetching and non-temporal (streaming) stores, for tensors too large to stay in cache.

#include <cstddef>
#include <cstdint>

#include "kernels/common/loop_plan.h"
#include "kernels/cpu/plane.h"

namespace tsh::kernels::cpu {

inline constexpr int64_t kCacheLine = 64;

// Hardware prefetching takes a while to notice a new run, so short runs need a hint.
inline constexpr int64_t kShortRunBytes = 2048;

inline void prefetch(const std::byte* start, int64_t bytes = 1) {
  constexpr int kSecondLevel = 2;
  for (int64_t offset = 0; offset < bytes; offset += kCacheLine) {
    __builtin_prefetch(start + offset, /*rw=*/0, kSecondLevel);
  }
  asm volatile("");  // Or GCC drops calls to a function that only prefetches, as having no effect.
}

// An output this large has left the cache before anything can read it.
inline constexpr int64_t kUncachedBytes = int64_t{16} << 20;

inline bool outgrows_cache(const LoopPlan& plan) {
  return !plan.sequential && plan.count >= kUncachedBytes / element_size(plan.operands[0].dtype);
}

// Like copy_plane, but long rows are stored around the cache. That saves reading each line of `to`
// before overwriting it, which is a third of a copy's traffic and half of a fill's.
void stream_plane(const Plane& to, const Plane& from, Extent extent, int64_t element_bytes);

// Until a thread calls this, others may not see what it streamed. It is slow, so call it seldom.
void finish_streaming();

}  // namespace tsh::kernels::cpu

#pragma once

// What keeps a runaway script from exhausting the memory or the stack.

#include <cstdint>

#include "interp/values/value.h"

namespace tsh::interp {

// Each comes to 2 GiB. They are checked before allocating, since the system grants far more than it
// has and kills the process that then uses it.
inline constexpr uint64_t kMaxItems = uint64_t{1} << 27;
inline constexpr uint64_t kMaxTextBytes = uint64_t{1} << 31;

// Containers within containers, or iterators that draw from iterators.
inline constexpr int kMaxNesting = 2000;

// These raise MemoryError if `count * times` is past the limit.
void check_item_count(uint64_t count, uint64_t times = 1);
void check_text_size(uint64_t count, uint64_t times = 1);

// Held by native code while it descends into a value. Also lets an interrupt through, as a walk
// over shared parts can take exponential time.
class NestingGuard {
 public:
  NestingGuard();
  ~NestingGuard();
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;
};

// Held while a container is printed, to notice when it holds itself.
class ReprGuard {
 public:
  explicit ReprGuard(const Value& container);
  ~ReprGuard();
  ReprGuard(const ReprGuard&) = delete;
  ReprGuard& operator=(const ReprGuard&) = delete;

  bool is_cycle() const;

 private:
  NestingGuard nesting_;
  const RefCounted* container_;
  const ReprGuard* outer_;
};

}  // namespace tsh::interp

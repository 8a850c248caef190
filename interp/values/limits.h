#pragma once

// What keeps a runaway script from exhausting the memory or the stack.

#include <cstdint>

#include "interp/values/value.h"

namespace tsh::interp {

// Each limit comes to 2 GiB. They are checked before allocating, because Linux overcommits memory
// and kills the process that then uses too much of it.
inline constexpr uint64_t kMaxItems = uint64_t{1} << 27;
inline constexpr uint64_t kMaxTextBytes = uint64_t{1} << 31;

// The greatest depth of containers in containers, or of iterators that draw from iterators.
inline constexpr int kMaxNesting = 2000;

// These raise MemoryError if `count * times` is past the limit.
void check_item_count(uint64_t count, uint64_t times = 1);
void check_text_size(uint64_t count, uint64_t times = 1);

// Held by native code while it recurses into a value, as with CPython's Py_EnterRecursiveCall. Also
// checks for Ctrl-C, as a walk over shared parts can take exponential time.
class NestingGuard {
 public:
  NestingGuard();
  ~NestingGuard();
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;
};

// Held while a container is printed, to notice when it contains itself (CPython's Py_ReprEnter).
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

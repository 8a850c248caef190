#pragma once

// Recently freed small buffers of the CPU's back end, kept by size, as malloc and free would be a
// fifth of a small operation.

#include <array>
#include <cstddef>
#include <cstdint>

namespace tsh {

class SpareBuffers {
 public:
#ifdef TENSORSH_SANITIZE
  static constexpr int64_t kLargest = 0;  // Reuse would hide a use after free.
#else
  static constexpr int64_t kLargest = 1024;
#endif

  // What to allocate for a buffer of 1 to kLargest bytes, so that it can serve its whole class.
  static constexpr int64_t capacity_for(int64_t nbytes) { return (class_of(nbytes) + 1) * kGrain; }

  // Null if there is none.
  std::byte* take(int64_t nbytes) {
    Stack& stack = stacks_[class_of(nbytes)];
    return stack.count > 0 ? stack.buffers[--stack.count] : nullptr;
  }

  // False if there is no room.
  bool keep(std::byte* buffer, int64_t nbytes) {
    Stack& stack = stacks_[class_of(nbytes)];
    if (stack.count == stack.buffers.size()) return false;
    stack.buffers[stack.count++] = buffer;
    return true;
  }

 private:
  static constexpr int64_t kGrain = 64;

  struct Stack {
    size_t count = 0;
    std::array<std::byte*, 15> buffers{};
  };

  static constexpr int64_t class_of(int64_t nbytes) { return (nbytes - 1) / kGrain; }

  std::array<Stack, kLargest / kGrain + 1> stacks_{};
};

}  // namespace tsh

#pragma once

#include <atomic>
#include <exception>

namespace tsh::kernels {

// Set from a signal handler. Only work that can be abandoned without a half-written tensor polls
// it.
inline std::atomic<bool> interrupt_requested = false;

struct Interrupted : std::exception {};

// Does not clear the request, so that every thread of a kernel sees it.
inline bool is_interrupted() { return interrupt_requested.load(std::memory_order_relaxed); }

inline void throw_if_interrupted() {
  if (is_interrupted()) [[unlikely]] {
    interrupt_requested = false;
    throw Interrupted();
  }
}

}  // namespace tsh::kernels

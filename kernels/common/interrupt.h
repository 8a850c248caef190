#pragma once

#include <atomic>
#include <exception>

namespace tsh::kernels {

// Set from a signal handler. Only work that can be abandoned without a half-written tensor polls
// it.
inline std::atomic<bool> interrupt_requested = false;

struct Interrupted : std::exception {};

inline void throw_if_interrupted() {
  if (interrupt_requested.load(std::memory_order_relaxed)) [[unlikely]] {
    interrupt_requested = false;
    throw Interrupted();
  }
}

}  // namespace tsh::kernels

#pragma once

// The declarations needed to hold a Backend. Code that calls one includes backend.h.

#include <cstdint>
#include <stdexcept>

namespace tsh::kernels {

class Backend;

// A device, driver or library failed or is missing. The message is written for the user.
struct BackendError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Contents : uint8_t { kZeros, kAnything };

}  // namespace tsh::kernels

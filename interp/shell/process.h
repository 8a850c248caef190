#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace tsh::interp {

struct ProcessLimits {
  std::chrono::duration<double> time;  // Zero for no limit.
  size_t bytes;                        // Of output and diagnostics together.
};

struct ProcessResult {
  enum class Exceeded : uint8_t { kNothing, kTime, kBytes };

  std::string output;
  std::string diagnostics;
  int status = 0;
  int signal = 0;                          // Not 0 if a signal ended it.
  Exceeded exceeded = Exceeded::kNothing;  // The limit for which it was killed.
};

// Runs this program again in `folder`, with empty input, and waits for it. The child never outlives
// this call, even if this process is killed.
ProcessResult run_self(std::vector<std::string> arguments, const std::string& folder,
                       ProcessLimits limits);

}  // namespace tsh::interp

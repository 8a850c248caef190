#pragma once

#include <string>
#include <vector>

namespace tsh::interp {

struct ProcessResult {
  std::string output;
  std::string diagnostics;
  int status = 0;
  int signal = 0;  // Not 0 if a signal ended it.
};

// Runs this program again in `folder`, with empty input, and waits for it.
ProcessResult run_self(std::vector<std::string> arguments, const std::string& folder);

}  // namespace tsh::interp

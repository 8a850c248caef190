#pragma once

// `tensorsh watch`. docs/architecture.md tells how its parts fit together.

#include "interp/shell/command_line.h"

namespace tsh::interp::watch {

// Returns the exit status, unless it ends this process by the signal that ended the program.
int run(const WatchCommand& command, const Options& options);

}  // namespace tsh::interp::watch

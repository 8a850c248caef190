#pragma once

#include "interp/shell/options.h"

namespace tsh::interp {

// If the diagnostics go to a terminal, gives a long save a line there, which is gone when it ends.
void show_progress_of_saves(const Options& options);

}  // namespace tsh::interp

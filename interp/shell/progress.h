#pragma once

#include "interp/shell/options.h"

namespace tsh::interp {

// If the diagnostics go to a terminal, gives a long load or save a line there, until it ends.
void show_progress_of_files(const Options& options);

}  // namespace tsh::interp

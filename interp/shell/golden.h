#pragma once

#include "interp/shell/command_line.h"

namespace tsh::interp {

// `tensorsh test`. Returns the exit status; throws UsageError if a path holds no script.
int run_golden_tests(const TestCommand& command, const Options& options);

}  // namespace tsh::interp

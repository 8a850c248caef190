#pragma once

#include <cstdint>

#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {

// Calls `run` once for each task from 0 to below `tasks`, on up to `threads` threads, of which the
// caller is one. It waits for no helper that has not begun, so busy cores cost it little.
// An exception is rethrown once all threads are done.
void run_tasks(int64_t tasks, int threads, Callback<int64_t> run);

}  // namespace tsh::kernels::cpu

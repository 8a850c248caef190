#pragma once

#include <cstdint>

#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {

// Calls `run` once for each task from 0 to below `tasks`, on up to `threads` threads, of which the
// caller is one. The caller takes any task that no helper has begun, so it does not wait for
// helpers that the system has yet to schedule. An exception is rethrown once all threads are done.
void run_tasks(int64_t tasks, int threads, Callback<int64_t> run);

}  // namespace tsh::kernels::cpu

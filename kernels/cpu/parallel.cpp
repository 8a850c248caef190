#include "kernels/cpu/parallel.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/thread_pool.h"

namespace tsh::kernels::cpu {
namespace {

// Several, so that uneven work, such as a triangle, or a busy core leaves no thread idle for long.
constexpr int64_t kRangesPerThread = 8;

constinit int chosen_thread_count = 0;

// On a shared machine, OMP_NUM_THREADS is the usual way to say how many cores a job may use.
int default_thread_count() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  if (const long limit = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0; limit > 0)
    return static_cast<int>(std::min(limit, long{CPU_SETSIZE}));
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0
             ? CPU_COUNT(&cores)
             : static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

void set_thread_count(int count) { chosen_thread_count = std::max(count, 1); }

int thread_count() {
  static const int by_default = default_thread_count();
  return chosen_thread_count > 0 ? chosen_thread_count : by_default;
}

void run_on_threads(int64_t count, int64_t work, Callback<int64_t, int64_t> run) {
  const int threads = thread_count();
  const int64_t ranges = std::min({count, threads * kRangesPerThread, work / kWorkPerThread});
  if (threads == 1 || ranges <= 1) return run(0, count);
  run_tasks(ranges, threads, [&](int64_t range) {
    run(chunk_start(count, ranges, range), chunk_start(count, ranges, range + 1));
  });
}

}  // namespace tsh::kernels::cpu

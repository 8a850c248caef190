#include "kernels/cpu/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <exception>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/memory.h"

namespace tsh::kernels::cpu {
namespace {

// Several, so that uneven work, such as a triangle, or a busy core leaves no thread idle for long.
constexpr int64_t kRangesPerThread = 8;

constinit int chosen_thread_count = 0;

// OpenMP ends the process if a thread cannot start. The stacks may take half of the room left.
int threads_that_fit(int wanted) {
  pthread_attr_t defaults;
  size_t stack_bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack_bytes);
  pthread_attr_destroy(&defaults);
  int threads = wanted;
  while (threads > 1 && !has_address_space(2 * stack_bytes * threads)) threads /= 2;
  return threads;
}

// Computed once for each thread count, since the threads' own stacks then use up address space.
int team_size() {
  static constinit int wanted = 0;
  static constinit int granted = 0;
  if (wanted != thread_count()) {
    wanted = thread_count();
    granted = threads_that_fit(wanted);
  }
  return granted;
}

}  // namespace

void set_thread_count(int count) { chosen_thread_count = std::max(count, 1); }

int thread_count() { return chosen_thread_count > 0 ? chosen_thread_count : omp_get_max_threads(); }

void run_on_threads(int64_t count, int64_t work, Callback<int64_t, int64_t> run) {
  // Always use every thread: libgomp ends those that a smaller team leaves out, and must restart
  // them.
  const int threads = team_size();
  if (threads == 1) {
    run(0, count);
    return;
  }
  const int64_t ranges = std::min({count, threads * kRangesPerThread, work / kWorkPerThread});
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t range = 0; range < ranges; ++range) {
    try {
      run(chunk_start(count, ranges, range), chunk_start(count, ranges, range + 1));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tsh::kernels::cpu

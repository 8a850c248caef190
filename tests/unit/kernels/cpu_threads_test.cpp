#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "kernels/cpu/thread_pool.h"
#include "tests/unit/catch.h"

namespace tsh::kernels::testing {
namespace {

bool runs_each_task_once(int64_t tasks, int threads) {
  std::vector<std::atomic<int>> runs(tasks);
  cpu::run_tasks(tasks, threads, [&](int64_t task) { ++runs[task]; });
  return std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; });
}

TEST_CASE("each task runs once, however the number of threads changes") {
  for (int job = 0; job < 3000; ++job) REQUIRE(runs_each_task_once(1 + job % 37, 1 + job % 5));
}

TEST_CASE("helpers take tasks") {
  std::atomic<int> begun = 0;
  cpu::run_tasks(3, 3, [&](int64_t /*task*/) {
    ++begun;
    while (begun < 3) std::this_thread::yield();
  });
  CHECK(begun == 3);
}

TEST_CASE("the caller finishes alone when no helper turns up") {
  REQUIRE(runs_each_task_once(16, 4));
  // A child believes in its parent's helpers, and has none of them.
  const pid_t child = fork();
  if (child == 0) _exit(runs_each_task_once(16, 4) ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("a task may start tasks of its own, or throw") {
  std::atomic<int> complete = 0;
  cpu::run_tasks(8, 3, [&](int64_t /*task*/) { complete += runs_each_task_once(8, 3) ? 1 : 0; });
  CHECK(complete == 8);
  const auto fail_last = [](int64_t task) {
    if (task == 7) throw std::range_error("the last task");
  };
  CHECK_THROWS_AS(cpu::run_tasks(8, 3, fail_last), std::range_error);
  CHECK(runs_each_task_once(8, 3));
}

}  // namespace
}  // namespace tsh::kernels::testing

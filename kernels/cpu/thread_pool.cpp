#include "kernels/cpu/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <thread>
#include <vector>

#include "kernels/cpu/cache.h"
#include "kernels/cpu/memory.h"

namespace tsh::kernels::cpu {
namespace {

using namespace std::chrono_literals;

// Falling asleep and waking cost more than many operations take, so a thread first polls.
template <typename Pause>
void await_change(const std::atomic<uint32_t>& value, uint32_t old,
                  std::chrono::microseconds patience, Pause pause) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (value == old && std::chrono::steady_clock::now() < deadline) pause();
  value.wait(old);
}

class Job {
 public:
  Job(int64_t tasks, int threads, Callback<int64_t> run) : run_(run), shares_(threads) {
    for (int thread = 0; thread < threads; ++thread) {
      shares_[thread].next = chunk_start(tasks, threads, thread);
      shares_[thread].end = chunk_start(tasks, threads, thread + 1);
    }
  }

  // A thread starts with the same part of each job, which its cache may still hold, and then takes
  // from the others.
  void work(size_t thread) noexcept {
    if (thread >= shares_.size()) return;
    try {
      for (size_t i = 0; i < shares_.size(); ++i) {
        Share& share = shares_[(thread + i) % shares_.size()];
        for (int64_t task = share.next++; task < share.end; task = share.next++) run_(task);
      }
    } catch (...) {
      if (!has_failed_.test_and_set()) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Callback<int64_t> run_;
  std::vector<Share> shares_;
  std::atomic_flag has_failed_;
  std::exception_ptr failure_;
};

class ThreadPool {
 public:
  void run(Job& job, int threads) {
    // A task that starts a job of its own does it alone.
    if (is_taken_.test_and_set()) return job.work(0);
    start_helpers(threads - 1);
    job_ = &job;
    attendance_ = kOpen;
    ++jobs_posted_;
    jobs_posted_.notify_all();
    job.work(0);
    // Sleeping soon frees this core for a helper that lost its own in the middle of a task.
    for (uint32_t inside = attendance_ &= ~kOpen; inside != 0; inside = attendance_)
      await_change(attendance_, inside, 100us, [] {});
    is_taken_.clear();
  }

 private:
  static constexpr uint32_t kOpen = 1U << 31;

  // Where the system refuses a thread, the others do its part.
  void start_helpers(int wanted) {
    if (wanted <= helpers_tried_) return;
    helpers_tried_ = wanted;
    // Helpers inherit this mask, so signals such as Ctrl-C go to the main thread. A helper takes
    // only the faults that it causes itself.
    sigset_t blocked;
    sigset_t usual;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    while (helpers_ < wanted && start_helper()) ++helpers_;
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  }

  bool start_helper() {
    constexpr size_t kStackBytes = size_t{8} << 20;
    // Under `ulimit -v`, leave tensors at least as much room as the stacks take.
    if (!has_address_space((helpers_ + 2) * kStackBytes)) return false;
    try {
      std::thread(&ThreadPool::help, this, helpers_ + 1, jobs_posted_.load()).detach();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  [[noreturn]] void help(size_t thread, uint32_t jobs_seen) {
    while (true) {
      // It yields while it polls. Losing the core here delays nobody, where losing it in a task
      // would delay the caller.
      await_change(jobs_posted_, jobs_seen, 1ms, std::this_thread::yield);
      jobs_seen = jobs_posted_;
      if (!enter()) continue;
      job_->work(thread);
      if (--attendance_ == 0) attendance_.notify_one();
    }
  }

  bool enter() {
    uint32_t seen = attendance_;
    while ((seen & kOpen) != 0) {
      if (attendance_.compare_exchange_weak(seen, seen + 1)) return true;
    }
    return false;
  }

  std::atomic_flag is_taken_;
  int helpers_ = 0;
  int helpers_tried_ = 0;
  Job* job_ = nullptr;
  std::atomic<uint32_t> jobs_posted_ = 0;
  // How many helpers are inside `job_`, plus kOpen while more may enter.
  std::atomic<uint32_t> attendance_ = 0;
};

// It has no destructor, so the helpers may outlive main().
constinit ThreadPool pool;

}  // namespace

void run_tasks(int64_t tasks, int threads, Callback<int64_t> run) {
  threads = static_cast<int>(std::min<int64_t>(threads, tasks));
  Job job(tasks, threads, run);
  pool.run(job, threads);
  job.rethrow_failure();
}

}  // namespace tsh::kernels::cpu

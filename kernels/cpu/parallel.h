#pragma once

#include <algorithm>
#include <cstdint>

namespace tsh::kernels::cpu {

// Borrows a callable for the length of a call. Unlike std::function, it never allocates.
template <typename... Args>
class Callback {
 public:
  template <typename Callable>
  Callback(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* erased, Args... args) {
          (*static_cast<const Callable*>(erased))(args...);
        }) {}

  void operator()(Args... args) const { call_(callable_, args...); }

 private:
  const void* callable_;
  void (*call_)(const void*, Args...);
};

// Waking a thread takes about as long as a simple operation on this many elements.
inline constexpr int64_t kWorkPerThread = int64_t{1} << 16;

// The first item of a chunk, when `count` items are split into `chunks` of nearly equal size.
constexpr int64_t chunk_start(int64_t count, int64_t chunks, int64_t chunk) {
  return chunk * (count / chunks) + std::min(chunk, count % chunks);
}

void run_on_threads(int64_t count, int64_t work, Callback<int64_t, int64_t> run);

// Calls `run(begin, end)` on ranges that together make [0, count), in threads if `work`, the number
// of elements handled in all, pays for them. An exception is rethrown once all threads are done.
template <typename Run>
void parallel_for(int64_t count, int64_t work, const Run& run) {
  if (count == 1 || work < 2 * kWorkPerThread) {
    run(0, count);
  } else {
    run_on_threads(count, work, run);
  }
}

}  // namespace tsh::kernels::cpu

#include "interp/eval/memory_reserve.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace tsh::interp {
namespace {

constexpr size_t kReserveBytes = size_t{1} << 20;

std::atomic<void*> reserve = nullptr;  // A kernel's thread may be the one that runs out.

[[noreturn]] void release_reserve() {
  std::free(reserve.exchange(nullptr));
  throw std::bad_alloc();
}

}  // namespace

void renew_memory_reserve() {
  if (reserve != nullptr) return;
  std::set_new_handler(release_reserve);
  // Asking for twice the size leaves some memory free, which the user needs to run a `del`.
  if (void* twice = std::malloc(2 * kReserveBytes)) reserve = std::realloc(twice, kReserveBytes);
}

}  // namespace tsh::interp

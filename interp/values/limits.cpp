#include "interp/values/limits.h"

#include "interp/values/errors.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

int nesting_depth = 0;
const ReprGuard* innermost_repr = nullptr;

bool exceeds(uint64_t count, uint64_t times, uint64_t limit) {
  uint64_t total = 0;
  return __builtin_mul_overflow(count, times, &total) || total > limit;
}

// Python would grant a request that is merely past our limit. One that no ordinary machine can meet
// is a MemoryError there too, so a script may catch it.
const ErrorClass& class_for(uint64_t count, uint64_t times) {
  constexpr uint64_t kBeyondAnyMachine = uint64_t{1} << 39;
  return exceeds(count, times, kBeyondAnyMachine) ? kMemoryError
                                                  : kMissingFeatureShownAs<kMemoryError>;
}

double product(uint64_t a, uint64_t b) { return static_cast<double>(a) * static_cast<double>(b); }

}  // namespace

void check_item_count(uint64_t count, uint64_t times) {
  if (!exceeds(count, times, kMaxItems)) return;
  throw Error(
      class_for(count, times),
      fmt::format(
          "a container of {:.0f} items is past the limit of {}\nhelp: keep this many numbers in a "
          "tensor, or loop over them without storing them",
          product(count, times), kMaxItems));
}

void check_text_size(uint64_t count, uint64_t times) {
  if (!exceeds(count, times, kMaxTextBytes)) return;
  throw Error(class_for(count, times),
              fmt::format("a string of {:.0f} bytes is past the limit of {}", product(count, times),
                          kMaxTextBytes));
}

NestingGuard::NestingGuard() {
  kernels::throw_if_interrupted();
  if (nesting_depth == kMaxNesting) {
    throw RecursionError("this value is nested more than {} levels deep, or contains itself",
                         kMaxNesting);
  }
  ++nesting_depth;
}

NestingGuard::~NestingGuard() { --nesting_depth; }

ReprGuard::ReprGuard(const Value& container)
    : container_(container.counted()), outer_(std::exchange(innermost_repr, this)) {}

ReprGuard::~ReprGuard() { innermost_repr = outer_; }

bool ReprGuard::is_cycle() const {
  for (const ReprGuard* guard = outer_; guard != nullptr; guard = guard->outer_) {
    if (guard->container_ == container_) return true;
  }
  return false;
}

}  // namespace tsh::interp

#include "interp/eval/machine.h"

#include <sys/resource.h>

#include <algorithm>

namespace tsh::interp {
namespace {

// The last quarter of the stack is left to the library functions that the deepest frame calls.
uintptr_t find_stack_floor() {
  constexpr rlim_t kMostNeeded = rlim_t{256} << 20U;  // The limit may be "unlimited".
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const uintptr_t budget = std::min(limit.rlim_cur, kMostNeeded) / 4 * 3;
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - budget;
}

}  // namespace

Machine::Machine(Environment& of_environment)
    : environment(of_environment), stack_floor_(find_stack_floor()) {}

void Machine::fail_out_of_stack() const {
  throw RecursionError(
      "the stack is full after {} nested calls\nhelp: check that the recursion ends, nest its "
      "expressions less, or raise 'ulimit -s'",
      call_depth_);
}

void Machine::fail_too_deep() {
  throw RecursionError(
      "maximum recursion depth exceeded: the limit is {} nested calls\nhelp: check that the "
      "recursion ends, or rewrite it as a loop",
      kMaxCallDepth);
}

void Machine::rethrow_from_call(Ref<Exception> exception) {
  exception->trace.push_back(context.site);
  throw Raised(std::move(exception));
}

}  // namespace tsh::interp

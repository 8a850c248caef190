#include "runtime/base/ref.h"

#include <vector>

namespace tsh {
namespace {

constexpr int kMaxDepth = 64;

int depth = 0;
bool any_postponed = false;

// Unreferenced, and waiting for the stack to unwind.
std::vector<const RefCounted*>& postponed() {
  static auto& objects = *new std::vector<const RefCounted*>();
  return objects;
}

[[gnu::noinline]] void postpone(const RefCounted* object) {
  postponed().push_back(object);
  any_postponed = true;
}

[[gnu::noinline]] void destroy_postponed() {
  while (!postponed().empty()) {
    const RefCounted* next = postponed().back();
    postponed().pop_back();
    delete next;
  }
  any_postponed = false;
}

}  // namespace

void RefCounted::destroy() const noexcept {
  if (depth == kMaxDepth) return postpone(this);
  ++depth;
  delete this;
  if (any_postponed && depth == 1) destroy_postponed();
  --depth;
}

}  // namespace tsh

#pragma once

#include <cstdint>
#include <span>

namespace tsh::kernels::cpu {

struct Keyed {
  uint64_t key;
  int64_t entry;
};

// Sorts by key, stably and in linear time. `scratch` has room for all the items. Polls for
// interrupts.
void radix_sort(std::span<Keyed> items, Keyed* scratch);

}  // namespace tsh::kernels::cpu

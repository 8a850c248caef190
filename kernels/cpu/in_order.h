#pragma once

#include <cstddef>

#include "kernels/cpu/nest.h"

namespace tsh::kernels::cpu {

// Calls `visit(pointers)` for each element, on one thread and in the plan's order: for kernels
// whose result depends on that order, or whose accesses no tiling would help.
template <typename Visitor>
void for_each_element(const LoopPlan& plan, Visitor visit) {
  Nest outer;
  outer.add_from(plan, 1);
  const Dimension inner = plan.dims[0];
  Cursor cursor(outer, 0);
  for (int64_t row = 0; row < outer.count() && !plan.should_stop(); ++row, cursor.advance()) {
    const Pointers first = cursor.pointers(plan);
    for (int64_t column = 0; column < inner.size; ++column) {
      Pointers at = first;
      for (int i = 0; i < kMaxOperands; ++i) at[i] += column * inner.strides[i];
      visit(at);
    }
  }
}

template <typename T>
T& element(std::byte* at) {
  return *reinterpret_cast<T*>(at);
}

}  // namespace tsh::kernels::cpu

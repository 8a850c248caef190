#pragma once

#include <cstdint>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/random_layout.h"

namespace tsh::kernels::testing {

// Runs `kernel(output's view)` on a fresh copy of `output` under each instruction set that the
// machine has, on one thread and on three. All must give the same bits, which are returned.
template <typename Kernel>
GuardedTensor run_every_way(const GuardedTensor& output, Kernel kernel) {
  struct Restore {
    int threads = cpu::thread_count();
    cpu::Isa limit = cpu::isa_limit;
    ~Restore() {
      cpu::set_thread_count(threads);
      cpu::isa_limit = limit;
    }
  } const restore;

  const auto run = [&](cpu::Isa isa, int threads) {
    cpu::isa_limit = isa;
    cpu::set_thread_count(threads);
    GuardedTensor result = output;
    kernel(result.view());
    return result;
  };
  GuardedTensor widest = run(cpu::detect_isa(), 3);
  for (const cpu::Isa isa : {cpu::Isa::kBaseline, cpu::Isa::kAvx2, cpu::Isa::kAvx512}) {
    if (isa > cpu::detect_isa()) break;
    INFO("on one thread with instruction set " << static_cast<int>(isa));
    REQUIRE(run(isa, 1).difference_from(widest) == "");
  }
  return widest;
}

// Sizes that reach what small random ones cannot: threads, several tiles, and the stage's edges.
inline std::vector<Ints> large_sizes() {
  return {{140001}, {515, 259}, {3, 45000}, {45000, 3}, {2, 257, 273}, {15000, 3, 3}};
}

// The layout of a tensor whose last two dimensions were swapped.
inline Layout transposed_layout(Ints sizes) {
  if (sizes.size() < 2) return contiguous_layout(sizes);
  std::iter_swap(sizes.rbegin(), sizes.rbegin() + 1);
  Layout layout = contiguous_layout(sizes);
  std::iter_swap(layout.sizes.rbegin(), layout.sizes.rbegin() + 1);
  std::iter_swap(layout.strides.rbegin(), layout.strides.rbegin() + 1);
  return layout;
}

}  // namespace tsh::kernels::testing

#pragma once

#include <cstdint>

#include "tests/ptx/memory.h"
#include "tests/ptx/program.h"

namespace tsh::ptx {

struct Launch {
  const Function& kernel;
  uint32_t blocks;
  uint32_t threads;
  void** arguments;
  bool checks_races;
  int skew;  // See compute_float.
};

// Runs the blocks in order, and in each the threads by turns, each as far as it gets alone. Throws
// a Fault that names the instruction and the thread.
void run_grid(const Launch& launch, Memory& memory);

}  // namespace tsh::ptx

// The project's own kernels, each as one __global__ function.

#include <algorithm>
#include <array>

#include "kernels/cuda/kernel_list.h"
#include "kernels/cuda/libraries.h"

namespace tsh::kernels::cuda {
namespace {

// A multiprocessor has 65,536 registers, and Turing's holds at most 1,024 threads.
template <typename Kernel>
constexpr int resident_blocks() {
  int blocks = 2;
  if constexpr (requires { Kernel::kRegisters; })
    blocks = 65536 / (Kernel::kRegisters * kBlockThreads);
#if __CUDA_ARCH__ < 800
  blocks = std::min(blocks, 1024 / kBlockThreads);
#endif
  return blocks;
}

// Without __grid_constant__, each thread would copy the parameters before indexing into them.
// Without a count of resident blocks, ptxas spills registers to make room for more of them.
template <typename Kernel>
__global__ void __launch_bounds__(kBlockThreads, resident_blocks<Kernel>())
    run(const __grid_constant__ Kernel kernel) {
  const Thread thread = {
      {gridDim.x, static_cast<int>(blockDim.x)}, blockIdx.x, static_cast<int>(threadIdx.x)};
  if constexpr (Phased<Kernel>) {
    __shared__ typename Kernel::Shared shared;
    TSH_UNROLL
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      if (phase > 0) __syncthreads();
      kernel.run(thread, phase, shared);
    }
  } else {
    kernel.run(thread);
  }
}

template <typename... Members>
const void* entry_among(TypeList<Members...>, int kernel) {
  static const std::array entries = {reinterpret_cast<const void*>(&run<Members>)...};
  return entries[kernel];
}

}  // namespace

const void* entry_point(int kernel) { return entry_among(Kernels{}, kernel); }

}  // namespace tsh::kernels::cuda

#pragma once

// A kernel is a trivially copyable struct: its members are the launch's parameters, and its body is
// a member function of a Thread. It reaches device memory only through its member `operands`.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/host_device.h"
#include "kernels/common/loop_plan.h"

// An array stays in registers only if every index into it is a constant.
#ifdef __CUDA_ARCH__
#define TSH_UNROLL _Pragma("unroll")
#define TSH_NO_UNROLL _Pragma("unroll 1")
#else
#define TSH_UNROLL
#define TSH_NO_UNROLL
#endif

namespace tsh::kernels::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
inline constexpr int64_t kMaxBlocks = INT32_MAX;

// Grids and blocks have one dimension.
struct Geometry {
  int64_t blocks;
  int threads;
};

struct Thread {
  Geometry geometry;
  int64_t block;
  int index;  // Within the block.
};

// The output comes first. An operand that is absent, or passed by value, has no data.
struct Operand {
  std::byte* data;
  Dtype dtype;
};

using Operands = std::array<Operand, kMaxOperands>;

// A kernel that declares kRegisters is held to that many, so that more of its threads fit at once.
// A plain kernel's body is run(thread). One whose threads cooperate declares its Shared memory and
// kPhases; run(thread, phase, shared) is then called for each phase, with a barrier in between.
template <typename Kernel>
concept Phased = requires { typename Kernel::Shared; };

}  // namespace tsh::kernels::cuda

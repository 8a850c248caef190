#pragma once

// Gives any back end the extended dtypes, so that no kernel is compiled for them.
//
//   complex            Moved, converted and summed as two strided arrays of floats.
//   for storage only   Moved as integers of the same width, and converted on the host.
//
// Arithmetic on complex tensors is made of operations on their parts; see ops/complex_arithmetic.h.

#include "kernels/common/backend_fwd.h"
#include "kernels/common/dtype.h"
#include "kernels/common/loop_plan.h"

namespace tsh {

// The result lives until the process ends. Its `fill` gives complex elements no imaginary part.
kernels::Backend& with_extended_dtypes(kernels::Backend& basic);

enum class Part : uint8_t { kReal, kImaginary };

// The same loop over one part of each complex operand.
kernels::LoopPlan plan_for_part(kernels::LoopPlan plan, Part part);

// For an operation that has no kernel for an extended dtype here, though it may have in PyTorch.
[[noreturn]] void refuse_extended(Dtype dtype);

}  // namespace tsh

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/common/interrupt.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels {

// The output and up to three inputs.
inline constexpr int kMaxOperands = 4;

// A loop nest over broadcast operands, planned once for every device: dimensions of size 1 are
// dropped, the rest ordered by the output's memory, and neighbours merged where all strides allow.
struct LoopPlan {
  struct Operand {
    std::byte* data;
    Dtype dtype;
    bool host_scalar;
  };

  struct Dimension {
    int64_t size;
    std::array<int64_t, kMaxOperands> strides;  // In bytes, by operand; 0 past operand_count.
  };

  int operand_count;
  int rank;       // At least 1.
  int64_t count;  // The product of the sizes, at least 1.
  // The output overlaps itself, so elements must be written one at a time in the order of `dims`.
  bool sequential;
  bool interruptible;                          // See StridedView::is_scratch.
  std::array<Operand, kMaxOperands> operands;  // The output comes first.
  std::array<Dimension, kMaxRank> dims;        // Innermost first.

  bool should_stop() const { return interruptible && is_interrupted(); }
};

// `output` has at least one element, and each input's sizes broadcast to its sizes.
LoopPlan plan_loop(const StridedView& output, std::span<const StridedView> inputs = {});

// The same plan, for a caller who knows that the output is `count` contiguous elements, and that
// each input has its layout or has no dimensions.
inline LoopPlan plan_flat_loop(int64_t count, const StridedView& output,
                               std::span<const StridedView> inputs) {
  LoopPlan plan;
  plan.operand_count = 1 + static_cast<int>(inputs.size());
  plan.rank = 1;
  plan.count = count;
  plan.sequential = false;
  plan.interruptible = output.is_scratch;
  plan.operands[0] = {output.data, output.dtype, false};
  plan.dims[0] = {count, {count > 1 ? element_size(output.dtype) : 0}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    plan.operands[i + 1] = {inputs[i].data, inputs[i].dtype, inputs[i].host_scalar};
    if (count > 1 && !inputs[i].sizes.empty())
      plan.dims[0].strides[i + 1] = element_size(inputs[i].dtype);
  }
  return plan;
}

// A sequential loop in index order, so that of two writes to one element the later index wins.
LoopPlan plan_sequential_loop(const StridedView& output, std::span<const StridedView> inputs);
inline LoopPlan plan_sequential_loop(const StridedView& output, const StridedView& input) {
  return plan_sequential_loop(output, {&input, 1});
}

// The dimension to tile together with dimension 0, because some input lies along it in memory while
// dimension 0 jumps through that input. Returns 0 when a plain loop serves.
int tile_partner(const LoopPlan& plan);

enum class Triangle : uint8_t { kLower, kUpper };

// Zeroing a triangle of each matrix, as a loop in storage order whatever the strides are.
//
// Operand 0 is the tensor. Operand 1 has no data: its "byte offset" is an element's distance from
// the main diagonal towards the zeroed side, so its strides are 1, -1, or 0 for batch dimensions.
// An element is zeroed exactly when that distance exceeds `kept_distance`.
struct TrianglePlan {
  LoopPlan loop;
  int64_t kept_distance;
};

// `matrices` has at least two dimensions and one element. Any `diagonal` is allowed.
TrianglePlan plan_triangle(const StridedView& matrices, Triangle kept, int64_t diagonal);

}  // namespace tsh::kernels

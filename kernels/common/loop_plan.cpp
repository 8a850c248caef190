#include "kernels/common/loop_plan.h"

#include <algorithm>
#include <cstdlib>

namespace tsh::kernels {
namespace {

using Dimension = LoopPlan::Dimension;

int64_t broadcast_byte_stride(const StridedView& view, size_t from_end) {
  if (from_end >= view.sizes.size()) return 0;
  const size_t dim = view.sizes.size() - 1 - from_end;
  return view.sizes[dim] == 1 ? 0 : view.strides[dim] * element_size(view.dtype);
}

// Lists the dimensions that have more than one element, the last index first.
void broadcast(const StridedView& output, std::span<const StridedView> inputs, LoopPlan& plan) {
  plan.operand_count = 1 + static_cast<int>(inputs.size());
  plan.rank = 0;
  plan.count = 1;
  plan.sequential = false;
  plan.interruptible = output.is_scratch;
  plan.operands[0] = {output.data, output.dtype, false};
  for (size_t i = 0; i < inputs.size(); ++i) {
    plan.operands[i + 1] = {inputs[i].data, inputs[i].dtype, inputs[i].host_scalar};
  }
  for (size_t from_end = 0; from_end < output.sizes.size(); ++from_end) {
    const int64_t size = output.sizes[output.sizes.size() - 1 - from_end];
    if (size == 1) continue;
    Dimension& dim = plan.dims[plan.rank++];
    dim = {size, {broadcast_byte_stride(output, from_end)}};
    for (size_t i = 0; i < inputs.size(); ++i) {
      dim.strides[i + 1] = broadcast_byte_stride(inputs[i], from_end);
    }
    plan.count *= size;
  }
  if (plan.rank == 0) plan.dims[plan.rank++] = {1, {}};
}

// An insertion sort, as the dimensions are few and nearly always in order already.
void order_by_output_memory(LoopPlan& plan) {
  for (int next = 1; next < plan.rank; ++next) {
    for (int d = next; d > 0 && plan.dims[d].strides[0] < plan.dims[d - 1].strides[0]; --d) {
      std::swap(plan.dims[d], plan.dims[d - 1]);
    }
  }
}

bool continues(const Dimension& inner, const Dimension& outer) {
  for (int i = 0; i < kMaxOperands; ++i) {
    if (outer.strides[i] != inner.strides[i] * inner.size) return false;
  }
  return true;
}

void merge_neighbours(LoopPlan& plan) {
  int last = 0;
  for (int d = 1; d < plan.rank; ++d) {
    if (continues(plan.dims[last], plan.dims[d])) {
      plan.dims[last].size *= plan.dims[d].size;
    } else {
      plan.dims[++last] = plan.dims[d];
    }
  }
  plan.rank = last + 1;
}

// The count for plan_flat_loop, which suits most loops, or else 0.
int64_t flat_count(const StridedView& output, std::span<const StridedView> inputs) {
  const size_t rank = output.sizes.size();
  int64_t count = 1;
  for (size_t d = rank; d-- > 0; count *= output.sizes[d]) {
    if (output.strides[d] != count) return 0;
  }
  for (const StridedView& input : inputs) {
    if (input.sizes.empty()) continue;
    if (input.sizes.size() != rank) return 0;
    for (size_t d = 0; d < rank; ++d) {
      if (input.sizes[d] != output.sizes[d] || input.strides[d] != output.strides[d]) return 0;
    }
  }
  return count;
}

[[gnu::noinline]] LoopPlan plan_in_storage_order(const StridedView& output,
                                                 std::span<const StridedView> inputs) {
  LoopPlan plan;
  broadcast(output, inputs, plan);
  order_by_output_memory(plan);
  merge_neighbours(plan);
  return plan;
}

}  // namespace

LoopPlan plan_loop(const StridedView& output, std::span<const StridedView> inputs) {
  const int64_t count = flat_count(output, inputs);
  return count > 0 ? plan_flat_loop(count, output, inputs) : plan_in_storage_order(output, inputs);
}

LoopPlan plan_sequential_loop(const StridedView& output, std::span<const StridedView> inputs) {
  LoopPlan plan;
  broadcast(output, inputs, plan);
  merge_neighbours(plan);
  plan.sequential = true;
  return plan;
}

int tile_partner(const LoopPlan& plan) {
  if (plan.sequential) return 0;
  for (int input = 1; input < plan.operand_count; ++input) {
    const auto step = [&](int dim) { return std::abs(plan.dims[dim].strides[input]); };
    int tightest = 0;
    for (int d = 1; d < plan.rank; ++d) {
      if (step(d) != 0 && step(d) < step(tightest)) tightest = d;
    }
    if (tightest != 0) return tightest;
  }
  return 0;
}

TrianglePlan plan_triangle(const StridedView& matrices, Triangle kept, int64_t diagonal) {
  const IntSpan matrix_sizes = matrices.sizes.last(2);
  const int64_t towards_zeroed = kept == Triangle::kLower ? 1 : -1;
  const std::array<int64_t, 2> distance_strides = {-towards_zeroed, towards_zeroed};
  const StridedView distance = {nullptr, Dtype::kInt8, matrix_sizes, distance_strides};

  return {plan_in_storage_order(matrices, {&distance, 1}),
          towards_zeroed * std::clamp(diagonal, -matrix_sizes[0], matrix_sizes[1])};
}

}  // namespace tsh::kernels

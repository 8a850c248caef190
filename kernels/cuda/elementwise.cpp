#include <cstring>
#include <variant>

#include "kernels/common/element.h"
#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

template <typename T>
T read_host_scalar(const std::byte* data, Dtype dtype) {
  return visit_dtype(dtype, [&]<typename From>(From value) {
    std::memcpy(&value, data, sizeof value);
    return convert<T>(value);
  });
}

int64_t output_width(const LoopPlan& plan) { return element_size(plan.operands[0].dtype); }

}  // namespace

uint64_t CudaBackend::copied_bits(const StridedView& scalar, Dtype dtype) {
  uint64_t bits = 0;
  if (scalar.dtype == dtype) {
    std::memcpy(&bits, scalar.data, element_size(dtype));
  } else {
    visit_dtype(dtype, [&]<typename To>(To) {
      const To value = read_host_scalar<To>(scalar.data, scalar.dtype);
      std::memcpy(&bits, &value, sizeof value);
    });
  }
  return bits;
}

void CudaBackend::launch_fill(const LoopPlan& plan, uint64_t bits) {
  visit_width(output_width(plan), [&]<typename Word>(Word) {
    launch_loop(Fill<Word>{.value = static_cast<Word>(bits)}, plan);
  });
}

void CudaBackend::fill(const LoopPlan& plan, uint64_t bits) {
  const LoopPlan::Operand& mask = plan.operands[1];
  const bool host_mask = plan.operand_count > 1 && mask.host_scalar;
  if (!host_mask || *mask.data != std::byte{0}) launch_fill(plan, bits);
}

void CudaBackend::copy(const LoopPlan& plan) {
  const LoopPlan::Operand& output = plan.operands[0];
  const LoopPlan::Operand& input = plan.operands[1];
  if (input.host_scalar) {
    return launch_fill(plan, copied_bits({input.data, input.dtype}, output.dtype));
  }
  // A dtype's arithmetic type holds all its values, so the step through it changes nothing.
  if (input.dtype != output.dtype) return pointwise(kIdentity, arithmetic_dtype(input.dtype), plan);

  for_each_slice(plan, [&](const Slice& slice) {
    visit_width(output_width(plan), [&]<typename Word>(Word) {
      const int partner = transposed_dimension(slice.plan);
      if (partner == 0) return launch_packs(Copy<Word>{}, slice.plan);
      const TransposingCopy<Word> kernel = {device_operands(slice.plan),
                                            plan_tiles(slice.plan, partner)};
      launch(kernel, {kernel.walk.tile_count, kBlockThreads});
    });
  });
}

void CudaBackend::pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) {
  visit_dtype(arithmetic, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      Pointwise<T> kernel = {.functor = functor};
      for (int i = 1; i < plan.operand_count; ++i) {
        const auto [data, dtype, host_scalar] = plan.operands[i];
        if (host_scalar) kernel.scalars[i - 1] = read_host_scalar<T>(data, dtype);
      }
      launch_loop(kernel, plan);
    }
  });
}

void CudaBackend::zero_triangle(const TrianglePlan& plan) {
  for_each_slice(plan.loop, [&](const Slice& slice) {
    visit_width(output_width(slice.plan), [&]<typename Word>(Word) {
      launch_packs(ZeroTriangle<Word>{.kept_distance = plan.kept_distance - slice.offsets[1]},
                   slice.plan);
    });
  });
}

void CudaBackend::tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) {
  const View output = View::contiguous(data, dtype, {count});
  const LoopPlan plan = loop_over(output, output.positions());
  std::visit(
      [&]<typename Rule>(const Rule& rule) { launch_loop(Tabulate<Rule>{.rule = rule}, plan); },
      sequence.rule);
}

void CudaBackend::enumerate(const LoopPlan& plan) {
  for_each_slice(plan, [&](const Slice& slice) {
    launch_packs(Enumerate{.first_position = slice.offsets[1]}, slice.plan);
  });
}

}  // namespace tsh::kernels::cuda

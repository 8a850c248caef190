#include "kernels/common/reduction.h"

#include <algorithm>
#include <array>

#include "kernels/common/backend.h"

namespace tsh::kernels {

LoopPlan plan_reduction(Reduction reduction, const StridedView& output, const StridedView& input) {
  const size_t rank = input.sizes.size();
  std::array<int64_t, kMaxRank> position_strides;
  int64_t stride = wants_position(reduction) ? 1 : 0;
  for (size_t d = rank; d-- > 0;) {
    const bool reduced = output.sizes[d] == 1;
    position_strides[d] = reduced ? stride : 0;
    if (reduced) stride *= input.sizes[d];
  }
  const StridedView position = {
      nullptr, Dtype::kInt8, input.sizes, {position_strides.data(), rank}};
  return plan_loop(input, std::array{output, position});
}

bool reduce_if_empty(Backend& backend, Reduction reduction, const StridedView& output,
                     const StridedView& input) {
  if (std::ranges::find(input.sizes, 0) == input.sizes.end()) return false;
  double result = reduction == Reduction::kProduct || reduction == Reduction::kAll ? 1 : 0;
  if (reduction == Reduction::kMean) result = std::numeric_limits<double>::quiet_NaN();
  const StridedView scalar = {reinterpret_cast<std::byte*>(&result), Dtype::kFloat64, {}, {}, true};
  backend.copy(plan_loop(output, {&scalar, 1}));
  return true;
}

}  // namespace tsh::kernels

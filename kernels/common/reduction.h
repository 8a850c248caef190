#pragma once

// What the reductions mean, on every device.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/backend_fwd.h"
#include "kernels/common/functors.h"
#include "kernels/common/loop_plan.h"

namespace tsh::kernels {

//   kSum, kProduct    The output has the input's dtype, or int64 for an integer or bool input.
//   kMean             The output has the input's dtype, which is a float.
//   kMax, kMin        The output has the input's dtype. NaN wins. The input is not empty.
//   kArgMax, kArgMin  The output is int64: the row-major position, within the reduced dimensions,
//                     of the first extreme or the first NaN. The input is not empty.
//   kAny, kAll        The output is bool.
enum class Reduction : uint8_t { kSum, kMean, kProduct, kMax, kMin, kArgMax, kArgMin, kAny, kAll };

TSH_HOST_DEVICE inline bool wants_position(Reduction reduction) {
  return reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
}

// The operands of a reduction's plan. The input leads, so that dimensions are ordered by its
// memory. The last has no data: its "byte offset" is an element's position within the reduced
// dimensions.
namespace reducing {
enum Operand : uint8_t { kInput, kOutput, kPosition };
}  // namespace reducing

// `input` has at least one element.
LoopPlan plan_reduction(Reduction reduction, const StridedView& output, const StridedView& input);

inline bool is_reduced(const LoopPlan::Dimension& dim) {
  return dim.strides[reducing::kOutput] == 0;
}

// If `input` has no elements, fills `output` with what the reduction gives for none.
bool reduce_if_empty(Backend& backend, Reduction reduction, const StridedView& output,
                     const StridedView& input);

template <typename Join, typename T>
TSH_HOST_DEVICE constexpr T identity_of() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<Join, Maximum>) {
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  } else if constexpr (std::is_same_v<Join, Minimum>) {
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  } else {
    return std::is_base_of_v<Multiply, Join> || std::is_same_v<Join, LogicalAnd> ? 1 : 0;
  }
}

// These two are written with | and &, as short circuits would keep loops from vectorising.
template <typename T>
TSH_HOST_DEVICE bool is_tie(T a, T b) {
  const bool a_is_nan = is_nan(a);
  const bool b_is_nan = is_nan(b);
  return (a == b) | (a_is_nan & b_is_nan);
}

// Whether a search for the value that Join, Maximum or Minimum, would choose prefers `value`.
template <typename Join, typename T>
TSH_HOST_DEVICE bool beats(T value, int64_t position, T best, int64_t best_position) {
  const bool further = std::is_same_v<Join, Maximum> ? value > best : value < best;
  const bool best_is_number = !is_nan(best);
  const bool earlier = position < best_position;
  const bool first_nan = is_nan(value) & best_is_number;
  const bool wins_tie = is_tie(value, best) & earlier;
  return further | first_nan | wins_tie;
}

// PyTorch's mean rounds the sum to float32 before dividing, which can change the last digit.
TSH_HOST_DEVICE inline double mean_of(double sum, double count, Dtype dtype) {
  return (dtype == Dtype::kFloat64 ? sum : static_cast<float>(sum)) / count;
}

}  // namespace tsh::kernels

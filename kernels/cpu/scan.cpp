#include "kernels/cpu/scan.h"

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

// Lines that lie side by side in memory advance together, so that each step reads whole cache
// lines.
constexpr int64_t kBundle = 256;

template <typename T>
using Total = std::conditional_t<std::is_class_v<T>, float,
                                 std::conditional_t<std::is_floating_point_v<T>, double, T>>;

template <typename T>
struct Lines {
  T* first;
  int64_t along;
  int64_t across;

  T& at(int64_t line, int64_t position) const { return first[line * across + position * along]; }
};

template <typename F, typename T>
void scan_bundle(Lines<T> output, Lines<T> input, int64_t count, int64_t length) {
  constexpr Total<T> kNeutral = std::is_same_v<F, Add> ? 0 : 1;
  const auto take = [&](Total<T>& total, int64_t line, int64_t position) {
    total = F()(total, convert<Total<T>>(input.at(line, position)));
    output.at(line, position) = convert<T>(total);
  };
  if (count == 1) {
    Total<T> total = kNeutral;
    for (int64_t position = 0; position < length; ++position) take(total, 0, position);
    return;
  }
  std::array<Total<T>, kBundle> totals;
  std::fill_n(totals.begin(), count, kNeutral);
  for (int64_t position = 0; position < length; ++position) {
    for (int64_t line = 0; line < count; ++line) take(totals[line], line, position);
  }
}

template <typename F, typename T>
void scan(const StridedView& output, const StridedView& input, int dim) {
  const LoopPlan starts = plan_line_starts(output, input, dim);
  const Dimension across = starts.dims[0];
  const int64_t bundle = across.strides[0] < output.strides[dim] * int64_t{sizeof(T)} ? kBundle : 1;
  Nest nest;
  nest.add(in_blocks(across, bundle));
  nest.add_from(starts, 1);

  const int64_t length = output.sizes[dim];
  parallel_for(nest.count(), starts.count * length, [&](int64_t begin, int64_t end) {
    Cursor cursor(nest, begin);
    const auto lines_of = [&](const StridedView& view, int operand) {
      return Lines<T>{reinterpret_cast<T*>(view.data + cursor.offset(operand)), view.strides[dim],
                      across.strides[operand] / int64_t{sizeof(T)}};
    };
    for (int64_t i = begin; i < end; ++i, cursor.advance()) {
      scan_bundle<F>(lines_of(output, 0), lines_of(input, 1),
                     block_length(across.size, bundle, cursor.index(0)), length);
    }
  });
}

}  // namespace

void cumulative_sum(const StridedView& output, const StridedView& input, int dim) {
  visit_dtype(output.dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, Bool>) scan<Add, T>(output, input, dim);
  });
}

void cumulative_product(const StridedView& output, const StridedView& input, int dim) {
  visit_dtype(output.dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, Bool>) scan<Multiply, T>(output, input, dim);
  });
}

}  // namespace tsh::kernels::cpu

#include "kernels/cpu/indexing.h"

#include "kernels/common/element.h"
#include "kernels/common/index_steps.h"
#include "kernels/cpu/in_order.h"

namespace tsh::kernels::cpu {

bool add_offsets(const StridedView& offsets, const StridedView& index,
                 const IndexedDimension& dim) {
  bool in_range = true;
  for_each_element(plan_loop(offsets, {&index, 1}), [&in_range, dim](const Pointers& at) {
    const int64_t entry = element<int64_t>(at[1]);
    if (dim.admits(entry)) {
      element<int64_t>(at[0]) = add_offset(element<int64_t>(at[0]), entry, dim);
    } else {
      in_range = false;
    }
  });
  return in_range;
}

void gather(const StridedView& output, const StridedView& source, const StridedView& offsets) {
  const LoopPlan plan = plan_loop(output, std::array{source, offsets});
  visit_width(element_size(output.dtype), [&]<typename T>(T) {
    for_each_element(plan, [](const Pointers& at) {
      element<T>(at[0]) = (&element<T>(at[1]))[element<int64_t>(at[2])];
    });
  });
}

void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
             Combine combine) {
  const LoopPlan plan = plan_sequential_loop(output, std::array{offsets, values});
  const auto for_each_pair = [&]<typename T>(T, auto update) {
    for_each_element(plan, [&](const Pointers& at) {
      T& target = (&element<T>(at[0]))[element<int64_t>(at[1])];
      target = update(target, element<T>(at[2]));
    });
  };
  if (combine == Combine::kReplace) {
    return visit_width(element_size(output.dtype), [&]<typename T>(T width) {
      for_each_pair(width, [](T /*old*/, T value) { return value; });
    });
  }
  visit_dtype(output.dtype, [&]<typename T>(T type) {
    for_each_pair(type, [=](T old, T value) { return combined(old, value, combine); });
  });
}

void list_true(const StridedView& output, const StridedView& mask) {
  const size_t rank = mask.sizes.size();
  auto* row = reinterpret_cast<int64_t*>(output.data);
  std::array<int64_t, kMaxRank> index = {};
  const std::byte* next = mask.data;
  for (int64_t found = 0; found < output.sizes[0]; ++next) {
    if (*next != std::byte{0}) {
      for (size_t d = 0; d < rank; ++d) row[static_cast<int64_t>(d) * output.strides[1]] = index[d];
      row += output.strides[0];
      ++found;
    }
    for (size_t d = rank; d-- > 0 && ++index[d] == mask.sizes[d];) index[d] = 0;
  }
}

}  // namespace tsh::kernels::cpu

#include <algorithm>
#include <optional>

#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

// The loop of ScatterRuns: over the picks, and over the slice that each pick stands for.
LoopPlan plan_runs(const View& output_slice, const View& values_slice, const View& targets,
                   const View& sources) {
  const auto start_of = [](const View& view) { return StridedView{view.data, view.dtype}; };
  LoopPlan plan = loop_over(output_slice, values_slice, start_of(targets), start_of(sources));
  if (plan.count == 1) plan.rank = 0;
  // Sorted picks lie in the order of the output's memory, so they go first unless slices are dense.
  const bool dense = plan.rank > 0 && plan.dims[0].strides[0] == element_size(output_slice.dtype);
  const int64_t count = count_of(targets.sizes);
  plan.dims[plan.rank++] = {count, {0, 0, sizeof(int64_t), sizeof(int64_t)}};
  plan.count *= count;
  if (!dense) std::swap(plan.dims[0], plan.dims[plan.rank - 1]);
  return plan;
}

}  // namespace

bool CudaBackend::add_offsets(const StridedView& offsets, const StridedView& index,
                              const IndexedDimension& dim) {
  const Scratch out_of_range(*this, Dtype::kUInt8, {}, Contents::kZeros);
  launch_loop(AddOffsets{.dim = dim}, loop_over(offsets, index, out_of_range));
  return read<uint8_t>(out_of_range.data) == 0;
}

void CudaBackend::gather(const StridedView& output, const StridedView& source,
                         const StridedView& offsets) {
  visit_width(element_size(output.dtype), [&]<typename Word>(Word) {
    launch_loop(Gather<Word>{}, loop_over(output, source, offsets));
  });
}

void CudaBackend::scatter(const StridedView& output, const StridedView& offsets,
                          const StridedView& values, Combine combine, const Targets& targets) {
  if (values.host_scalar && combine == Combine::kReplace) {
    const FillPicked kernel = {.width = element_size(output.dtype),
                               .bits = copied_bits(values, output.dtype)};
    return launch_loop(kernel, loop_over(output, offsets));
  }
  if (values.host_scalar) {
    const Scratch value(*this, output.dtype, {});
    copy(loop_over(value, values));
    return scatter(output, offsets, value, combine, targets);
  }

  // Along some dimensions the output moves and the offsets do not. Those span a slice, which needs
  // no sorting; the others number the picks.
  View to = View::of(output);
  View by = View::broadcast(offsets, output.sizes);
  View from = View::broadcast(values, output.sizes);
  View output_slice = to;
  View values_slice = from;
  for (size_t d = 0; d < to.sizes.size(); ++d) {
    if (by.strides[d] == 0 && to.strides[d] != 0 && !targets.overlapping) {
      to.sizes[d] = by.sizes[d] = from.sizes[d] = 1;
    } else {
      output_slice.sizes[d] = values_slice.sizes[d] = 1;
    }
  }
  Scratch into(*this, Dtype::kInt64, to.sizes);
  Scratch out_of(*this, Dtype::kInt64, to.sizes);
  enumerate(loop_over(into, to.positions(), by));
  enumerate(loop_over(out_of, from.positions()));
  sort_pairs(into, out_of, 0, bits_below(targets.extent));

  for_each_slice(plan_runs(output_slice, values_slice, into, out_of), [&](const Slice& slice) {
    const int64_t first = slice.offsets[ScatterRuns::kTargets] / int64_t{sizeof(int64_t)};
    launch_packs(
        ScatterRuns{.first_pick = first, .pick_count = count_of(to.sizes), .combine = combine},
        slice.plan);
  });
}

void CudaBackend::list_true(const StridedView& output, const StridedView& mask) {
  const int64_t size = count_of(mask.sizes);
  const int64_t count = output.sizes[0];
  const Scratch positions(*this, Dtype::kInt64, {count, 1});
  const Scratch newly_found(*this, Dtype::kInt64, {});
  for (int64_t first = 0, found = 0; found < count; first += kMaxSelection) {
    const int64_t end = std::min(first + kMaxSelection, size);
    check(with_enough_memory([&] {
      return driver_.select(positions.narrowed(0, found, 1).data, newly_found.data, mask.data,
                            first, end);
    }));
    found = end == size ? count : found + read<int64_t>(newly_found.data);
  }
  int64_t stride = 1;
  for (size_t d = mask.sizes.size(); d-- > 0; stride *= mask.sizes[d]) {
    const View column = View::of(output).narrowed(1, static_cast<int64_t>(d), 1);
    launch_loop(Unravel{.stride = Divider(stride), .size = Divider(mask.sizes[d])},
                loop_over(column, positions));
  }
}

}  // namespace tsh::kernels::cuda

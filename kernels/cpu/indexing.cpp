#include "kernels/cpu/indexing.h"

#include <atomic>
#include <cstring>

#include "kernels/common/element.h"
#include "kernels/common/index_steps.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/in_order.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {

namespace {

// Calls `visit(first, count)` on threads, for runs along dimension 0. Unlike a tile, a run is never
// staged in a buffer, so an operand's pointer may be used to reach other elements.
template <typename Visitor>
void for_each_run(const LoopPlan& plan, Visitor visit) {
  constexpr int64_t kRunLength = 16384;
  Nest runs;
  runs.add(in_blocks(plan.dims[0], kRunLength));
  runs.add_from(plan, 1);
  parallel_for(runs.count(), plan.count, [&](int64_t begin, int64_t end) {
    Cursor cursor(runs, begin);
    for (int64_t run = begin; run < end; ++run, cursor.advance()) {
      visit(cursor.pointers(plan), block_length(plan.dims[0].size, kRunLength, cursor.index(0)));
    }
  });
}

template <typename T>
void gather_run(Pointers at, int64_t count, Dimension dim) {
  const auto [output_step, source_step, offset_step, unused] = dim.strides;
  if (offset_step == 0 && output_step == sizeof(T) && source_step == sizeof(T)) {
    std::memcpy(at[0], &element<T>(at[1]) + element<int64_t>(at[2]), count * sizeof(T));
    return;
  }
  for (int64_t x = 0; x < count; ++x) {
    const T* origin = &element<T>(at[1] + x * source_step);
    element<T>(at[0] + x * output_step) = origin[element<int64_t>(at[2] + x * offset_step)];
  }
}

// Stops at an index that is out of range, and then returns false.
template <typename T>
bool gather_run_along(Pointers at, int64_t count, Dimension steps, IndexedDimension dim) {
  const auto [output_step, source_step, index_step, unused] = steps.strides;
  if (index_step == 0) {
    const int64_t entry = element<int64_t>(at[2]);
    if (!dim.admits(entry)) return false;
    int64_t offset = add_offset(0, entry, dim);
    gather_run<T>({at[0], at[1], reinterpret_cast<std::byte*>(&offset)}, count, steps);
    return true;
  }
  // The hardware cannot prefetch for random picks, and these will reach most of one line.
  if (source_step == 0 && dim.stride == 1 && dim.size <= count)
    prefetch(at[1], dim.size * int64_t{sizeof(T)});
#pragma GCC unroll 4
  for (int64_t x = 0; x < count; ++x) {
    int64_t entry = element<int64_t>(at[2] + x * index_step);
    // One comparison lets the usual index pass: a negative one is a huge unsigned number.
    if (static_cast<uint64_t>(entry) >= static_cast<uint64_t>(dim.size)) [[unlikely]] {
      if (!dim.admits(entry)) return false;
      entry += dim.size;
    }
    element<T>(at[0] + x * output_step) =
        (&element<T>(at[1] + x * source_step))[entry * dim.stride];
  }
  return true;
}

}  // namespace

bool add_offsets(const StridedView& offsets, const StridedView& index,
                 const IndexedDimension& dim) {
  const LoopPlan plan = plan_loop(offsets, {&index, 1});
  std::atomic<bool> in_range = true;
  for_each_run(plan, [&in_range, dim, steps = plan.dims[0].strides](Pointers at, int64_t count) {
    const IndexedDimension range = dim;  // In registers: a store to an offset could alias `dim`.
    const int64_t offset_step = steps[0];
    const int64_t index_step = steps[1];
    for (int64_t x = 0; x < count; ++x) {
      const int64_t entry = element<int64_t>(at[1] + x * index_step);
      auto& offset = element<int64_t>(at[0] + x * offset_step);
      if (range.admits(entry)) {
        offset = add_offset(offset, entry, range);
      } else {
        in_range.store(false, std::memory_order_relaxed);
      }
    }
  });
  return in_range;
}

void gather(const StridedView& output, const StridedView& source, const StridedView& offsets) {
  const LoopPlan plan = plan_loop(output, std::array{source, offsets});
  visit_width(element_size(output.dtype), [&]<typename T>(T) {
    for_each_run(plan, [&](Pointers at, int64_t count) { gather_run<T>(at, count, plan.dims[0]); });
  });
}

bool gather_along(const StridedView& output, const StridedView& source, const StridedView& index,
                  const IndexedDimension& dim) {
  const LoopPlan plan = plan_loop(output, std::array{source, index});
  std::atomic<bool> in_range = true;
  visit_width(element_size(output.dtype), [&]<typename T>(T) {
    for_each_run(plan, [&](Pointers at, int64_t count) {
      if (!gather_run_along<T>(at, count, plan.dims[0], dim))
        in_range.store(false, std::memory_order_relaxed);
    });
  });
  return in_range;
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

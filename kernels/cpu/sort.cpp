#include "kernels/cpu/sort.h"

#include <memory>

#include "kernels/common/sort_key.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/radix_sort.h"

namespace tsh::kernels::cpu {
namespace {

// A heap of the best so far beats sorting everything, if no more than this share is wanted.
constexpr size_t kSelectedShare = 32;

void load_keys(std::span<Keyed> items, const std::byte* line, Dtype dtype, int64_t stride,
               bool descending) {
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  visit_dtype(dtype, [&]<typename T>(T) {
    const T* elements = reinterpret_cast<const T*>(line);
    for (int64_t i = 0; i < std::ssize(items); ++i)
      items[i] = {sort_key(elements[i * stride]) ^ flip, i};
  });
}

void select_first(std::span<Keyed> items, int64_t count) {
  std::partial_sort(items.begin(), items.begin() + count, items.end(),
                    [](const Keyed& a, const Keyed& b) {
                      return a.key != b.key ? a.key < b.key : a.entry < b.entry;
                    });
}

}  // namespace

void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                    bool descending) {
  const LoopPlan starts = plan_line_starts(positions, input, dim);
  Nest nest;
  for (int d = 0; d < starts.rank; ++d) nest.add(starts.dims[d]);
  const int64_t length = input.sizes[dim];
  const int64_t wanted = positions.sizes[dim];
  const bool selects = static_cast<size_t>(wanted) <= length / kSelectedShare;

  parallel_for(nest.count(), nest.count() * length, [&](int64_t begin, int64_t end) {
    const auto memory = std::make_unique_for_overwrite<Keyed[]>(length);
    const auto scratch = std::make_unique_for_overwrite<Keyed[]>(selects ? 0 : length);
    const std::span<Keyed> items(memory.get(), length);
    Cursor cursor(nest, begin);
    for (int64_t line = begin; line < end; ++line, cursor.advance()) {
      load_keys(items, input.data + cursor.offset(1), input.dtype, input.strides[dim], descending);
      selects ? select_first(items, wanted) : radix_sort(items, scratch.get());
      auto* sorted = reinterpret_cast<int64_t*>(positions.data + cursor.offset(0));
      for (int64_t i = 0; i < wanted; ++i) sorted[i * positions.strides[dim]] = items[i].entry;
    }
  });
}

}  // namespace tsh::kernels::cpu

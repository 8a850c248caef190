#include "kernels/cpu/sort.h"

#include <algorithm>
#include <memory>

#include "kernels/common/interrupt.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/radix_sort.h"

namespace tsh::kernels::cpu {
namespace {

// PyTorch's topk_impl_loop uses partial_sort if k is at most the line's length divided by this.
constexpr int64_t kHeapRatio = 64;

void load_keys(std::span<Keyed> items, const std::byte* line, Dtype dtype, int64_t stride,
               bool descending) {
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  visit_dtype(dtype, [&]<typename T>(T) {
    const T* elements = reinterpret_cast<const T*>(line);
    for (int64_t i = 0; i < std::ssize(items); ++i)
      items[i] = {sort_key(elements[i * stride]) ^ flip, i};
  });
}

// Hoare's selection, with the median of three for a pivot. Puts items[wanted] in its place.
template <typename Less>
void quickselect(std::span<Keyed> items, int64_t wanted, Less less) {
  const auto put_in_order = [&](int64_t lesser, int64_t greater) {
    if (less(items[greater], items[lesser])) std::swap(items[lesser], items[greater]);
  };
  int64_t low = 0;
  int64_t high = std::ssize(items) - 1;
  while (high - low > 1) {
    // The pivot goes to `low`. The other two stop the scans below before they leave the range.
    std::swap(items[low + (high - low) / 2], items[low + 1]);
    put_in_order(low + 1, high);
    put_in_order(low, high);
    put_in_order(low + 1, low);
    int64_t up = low + 2;
    int64_t down = high - 1;
    for (;; ++up, --down) {
      while (less(items[up], items[low])) ++up;
      while (less(items[low], items[down])) --down;
      if (down < up) break;
      std::swap(items[up], items[down]);
    }
    std::swap(items[low], items[down]);
    if (down <= wanted) low = up;
    if (down >= wanted) high = down - 1;
  }
  if (high - low == 1) put_in_order(low, high);
}

void order_first(std::span<Keyed> items, int64_t count, SortMethod method) {
  const auto less = [](const Keyed& a, const Keyed& b) {
    throw_if_interrupted();
    return a.key < b.key;
  };
  const auto first = items.begin();
  if (method == SortMethod::kUnstable) return std::sort(first, items.end(), less);
  if (method == SortMethod::kSelectLast) return quickselect(items, count - 1, less);
  if (count <= std::ssize(items) / kHeapRatio)
    return std::partial_sort(first, first + count, items.end(), less);
  std::nth_element(first, first + count - 1, items.end(), less);
  if (method == SortMethod::kSelect) std::sort(first, first + count - 1, less);
}

}  // namespace

void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                    const Ordering& ordering) {
  const LoopPlan starts = plan_line_starts(positions, input, dim);
  Nest nest;
  nest.add_from(starts, 0);
  const int64_t length = input.sizes[dim];
  const int64_t wanted = positions.sizes[dim];
  const bool is_stable = ordering.method == SortMethod::kStable;

  parallel_for(nest.count(), nest.count() * length, [&](int64_t begin, int64_t end) {
    const auto memory = std::make_unique_for_overwrite<Keyed[]>(length);
    const auto scratch = std::make_unique_for_overwrite<Keyed[]>(is_stable ? length : 0);
    const std::span<Keyed> items(memory.get(), length);
    Cursor cursor(nest, begin);
    for (int64_t line = begin; line < end; ++line, cursor.advance()) {
      load_keys(items, input.data + cursor.offset(1), input.dtype, input.strides[dim],
                ordering.descending);
      is_stable ? radix_sort(items, scratch.get()) : order_first(items, wanted, ordering.method);
      auto* sorted = reinterpret_cast<int64_t*>(positions.data + cursor.offset(0));
      for (int64_t i = 0; i < wanted; ++i) sorted[i * positions.strides[dim]] = items[i].entry;
    }
  });
}

}  // namespace tsh::kernels::cpu

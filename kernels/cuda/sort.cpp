// Sorting and grouping. All of it rests on one radix sort of 64-bit pairs, which is slow to
// compile.

#include <algorithm>
#include <numeric>

#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

View vector_of(IntSpan numbers) {
  auto* data = reinterpret_cast<std::byte*>(const_cast<int64_t*>(numbers.data()));
  return View::contiguous(data, Dtype::kInt64, {std::ssize(numbers)});
}

View all_but_first(const View& vector) { return vector.narrowed(0, 1, vector.sizes[0] - 1); }
View all_but_last(const View& vector) { return vector.narrowed(0, 0, vector.sizes[0] - 1); }

}  // namespace

void CudaBackend::sort_pairs(Scratch& keys, Scratch& values, int first_bit, int end_bit) {
  const int64_t count = count_of(keys.sizes);
  if (count == 1 || first_bit == end_bit) return;
  Scratch spare_keys(*this, Dtype::kInt64, {count});
  Scratch spare_values(*this, Dtype::kInt64, {count});
  Pairs pairs = {{keys.data, spare_keys.data}, {values.data, spare_values.data}, count};
  check(with_enough_memory([&] { return driver_.sort(pairs, first_bit, end_bit); }));
  if (pairs.keys[0] != keys.data) std::swap(keys.data, spare_keys.data);
  if (pairs.values[0] != values.data) std::swap(values.data, spare_values.data);
}

// An element's place is its line in the high bits and its position in the low ones. Sorting all
// elements by key, and then stably by line, sorts each line.
void CudaBackend::sort_positions(const StridedView& positions, const StridedView& input, int dim,
                                 const Ordering& ordering) {
  Ints order(input.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  const View lines = View::of(input).permuted(order);
  const View result = View::of(positions).permuted(order);
  const int position_bits = bits_below(input.sizes[dim]);
  const int line_bits = bits_below(count_of(input.sizes) / input.sizes[dim]);

  Scratch keys(*this, Dtype::kInt64, lines.sizes);
  Scratch places(*this, Dtype::kInt64, lines.sizes);
  launch_loop(SortKeys{.flipped_bits = ordering.descending ? ~uint64_t{0} : 0},
              loop_over(keys, lines));
  Ints padded = lines.sizes;
  padded.back() = int64_t{1} << position_bits;
  enumerate(loop_over(places, View::contiguous(nullptr, Dtype::kInt8, padded)));
  sort_pairs(keys, places, 0, sort_key_bits(input.dtype));
  sort_pairs(places, keys, position_bits, position_bits + line_bits);

  int64_t mask = padded.back() - 1;
  const StridedView low_bits = {reinterpret_cast<std::byte*>(&mask), Dtype::kInt64, {}, {}, true};
  pointwise(Functors::kIndexOf<BitwiseAnd>, Dtype::kInt64,
            loop_over(result, places.narrowed(order.size() - 1, 0, result.sizes.back()), low_bits));
}

// In sorted order, an entry's group is the number of times that the key has changed.
int64_t CudaBackend::group_by_sorting(IntSpan keys, int64_t limit, const Grouping& grouping) {
  const int64_t count = std::ssize(keys);
  if (count == 0) return 0;
  Scratch sorted(*this, Dtype::kInt64, {count});
  Scratch entries(*this, Dtype::kInt64, {count});
  copy(loop_over(sorted, vector_of(keys)));
  enumerate(loop_over(entries, entries.positions()));
  sort_pairs(sorted, entries, 0, bits_below(limit));

  const Scratch changes(*this, Dtype::kInt64, {count}, Contents::kZeros);
  if (count > 1) {
    pointwise(Functors::kIndexOf<NotEqual>, Dtype::kInt64,
              loop_over(all_but_first(changes), all_but_first(sorted), all_but_last(sorted)));
  }
  const View& groups = sorted;  // The sorted keys are no longer needed.
  cumulative_sum(groups, changes, 0);
  launch_loop(RecordGroups{},
              loop_over(entries, groups, vector_of(grouping.group_of_entry.first(1)),
                        vector_of(grouping.first_of_group.first(1))));
  return read<int64_t>(groups.narrowed(0, count - 1, 1).data) + 1;
}

// Merging two ascending lists is the same as sorting them. Unsorted lists must be merged serially.
int64_t CudaBackend::group_by_merging(IntSpan keys, int64_t limit, int64_t split,
                                      const Grouping& grouping) {
  const auto ascends = [&](IntSpan list) {
    if (list.size() < 2) return true;
    const View numbers = vector_of(list);
    const Scratch rises(*this, Dtype::kBool, {std::ssize(list) - 1});
    const Scratch always(*this, Dtype::kBool, {1});
    pointwise(Functors::kIndexOf<Less>, Dtype::kInt64,
              loop_over(rises, all_but_last(numbers), all_but_first(numbers)));
    reduce(Reduction::kAll, always, rises);
    return read<uint8_t>(always.data) != 0;
  };
  if (ascends(keys.first(split)) && ascends(keys.subspan(split))) {
    return group_by_sorting(keys, limit, grouping);
  }
  const Scratch count(*this, Dtype::kInt64, {});
  const auto operand = [](IntSpan numbers) {
    return Operand{vector_of(numbers).data, Dtype::kInt64};
  };
  const Operands operands = {operand(keys), operand(grouping.group_of_entry),
                             operand(grouping.first_of_group), Operand{count.data, count.dtype}};
  launch(MergeGroups{operands, keys.size(), split}, {1, 1});
  return read<int64_t>(count.data);
}

}  // namespace tsh::kernels::cuda

#include "kernels/cpu/radix_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "kernels/common/interrupt.h"

namespace tsh::kernels::cpu {
namespace {

// The counters of one digit, and the line that each one writes to, then stay in cache.
constexpr int kMaxDigitBits = 11;
constexpr size_t kFewItems = 24;

void insertion_sort(std::span<Keyed> items) {
  for (size_t i = 1; i < items.size(); ++i) {
    const Keyed item = items[i];
    size_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

// MSD radix sort: buckets the items by the highest digit in which their keys differ, and recurses
// until each bucket is short or of one key. After the first digit the buckets fit in cache.
void sort_by_top_digit(std::span<Keyed> items, Keyed* scratch) {
  throw_if_interrupted();
  uint64_t least = ~uint64_t{0};
  uint64_t greatest = 0;
  for (const Keyed& item : items) {
    least = std::min(least, item.key);
    greatest = std::max(greatest, item.key);
  }
  if (least == greatest) return;
  const auto bits = static_cast<int>(std::bit_width(greatest - least));
  const int width = std::min({bits, kMaxDigitBits, static_cast<int>(std::bit_width(items.size()))});
  const auto digit = [=](uint64_t key) { return (key - least) >> (bits - width); };

  std::array<size_t, size_t{1} << kMaxDigitBits> all_places;
  const std::span places = std::span(all_places).first(digit(greatest) + 1);
  std::ranges::fill(places, 0);
  for (const Keyed& item : items) ++places[digit(item.key)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
  for (const Keyed& item : items) scratch[places[digit(item.key)]++] = item;
  std::copy_n(scratch, items.size(), items.begin());
  if (width == bits) return;

  size_t begin = 0;
  for (const size_t end : places) {
    if (end - begin > kFewItems) sort_by_top_digit(items.subspan(begin, end - begin), scratch);
    begin = end;
  }
}

}  // namespace

void radix_sort(std::span<Keyed> items, Keyed* scratch) {
  if (items.size() > kFewItems) sort_by_top_digit(items, scratch);
  // No item has further to go than the length of a short bucket.
  insertion_sort(items);
}

}  // namespace tsh::kernels::cpu

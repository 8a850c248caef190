#include "kernels/cpu/grouping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numeric>

#include "kernels/common/interrupt.h"

namespace tsh::kernels::cpu {
namespace {

struct Item {
  uint64_t key;
  int64_t entry;
};

// The counters of one digit, and the line that each one writes to, then stay in cache.
constexpr int kMaxDigitBits = 11;
constexpr size_t kFewItems = 32;

void insertion_sort(std::span<Item> items) {
  for (size_t i = 1; i < items.size(); ++i) {
    const Item item = items[i];
    size_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

// A stable radix sort from the highest digit, for keys that differ only in their low `bits`. After
// the first digit the buckets fit in cache, and keys that are spread out need only two digits.
void radix_sort(std::span<Item> items, Item* scratch, int bits) {
  if (bits == 0) return;
  if (items.size() <= kFewItems) return insertion_sort(items);
  throw_if_interrupted();
  const int width = std::min({bits, kMaxDigitBits, static_cast<int>(std::bit_width(items.size()))});
  const size_t buckets = size_t{1} << width;
  const auto digit = [=](const Item& item) { return (item.key >> (bits - width)) & (buckets - 1); };

  std::array<size_t, size_t{1} << kMaxDigitBits> all_places;
  const std::span places = std::span(all_places).first(buckets);
  std::ranges::fill(places, 0);
  for (const Item& item : items) ++places[digit(item)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
  for (const Item& item : items) scratch[places[digit(item)]++] = item;
  std::copy_n(scratch, items.size(), items.begin());

  size_t begin = 0;
  for (const size_t end : places) {
    if (end - begin > 1) radix_sort(items.subspan(begin, end - begin), scratch, bits - width);
    begin = end;
  }
}

}  // namespace

int64_t group_by_sorting(std::span<const int64_t> keys, const Grouping& grouping) {
  const auto memory = std::make_unique_for_overwrite<Item[]>(2 * keys.size());
  const std::span items(memory.get(), keys.size());
  uint64_t used_bits = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    items[i] = {static_cast<uint64_t>(keys[i]), static_cast<int64_t>(i)};
    used_bits |= items[i].key;
  }
  radix_sort(items, memory.get() + keys.size(), static_cast<int>(std::bit_width(used_bits)));

  int64_t count = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i].key != items[i - 1].key)
      grouping.first_of_group[count++] = items[i].entry;
    grouping.group_of_entry[items[i].entry] = count - 1;
  }
  return count;
}

int64_t group_by_merging(std::span<const int64_t> keys, int64_t split, const Grouping& grouping) {
  const int64_t end = std::ssize(keys);
  int64_t count = 0;
  for (int64_t a = 0, b = split; a < split || b < end; ++count) {
    const bool takes_a = a < split && (b == end || keys[a] <= keys[b]);
    const bool takes_b = b < end && (a == split || keys[b] <= keys[a]);
    grouping.first_of_group[count] = takes_a ? a : b;
    if (takes_a) grouping.group_of_entry[a++] = count;
    if (takes_b) grouping.group_of_entry[b++] = count;
  }
  return count;
}

}  // namespace tsh::kernels::cpu

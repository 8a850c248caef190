#include "kernels/cpu/grouping.h"

#include <memory>

#include "kernels/cpu/radix_sort.h"

namespace tsh::kernels::cpu {

int64_t group_by_sorting(IntSpan keys, const Grouping& grouping) {
  const auto memory = std::make_unique_for_overwrite<Keyed[]>(2 * keys.size());
  const std::span items(memory.get(), keys.size());
  for (size_t i = 0; i < keys.size(); ++i)
    items[i] = {static_cast<uint64_t>(keys[i]), static_cast<int64_t>(i)};
  radix_sort(items, memory.get() + keys.size());

  int64_t count = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i].key != items[i - 1].key)
      grouping.first_of_group[count++] = items[i].entry;
    grouping.group_of_entry[items[i].entry] = count - 1;
  }
  return count;
}

}  // namespace tsh::kernels::cpu

#pragma once

// Finding which entries of a sparse tensor lie at one position. Keys are 0 or more.

#include <cstdint>
#include <span>

namespace tsh::kernels::cpu {

// Both have room for one number per key. Each kernel returns how many groups it made.
struct Grouping {
  std::span<int64_t> group_of_entry;
  std::span<int64_t> first_of_group;
};

// Equal keys form a group, and the groups ascend. Takes linear time.
int64_t group_by_sorting(std::span<const int64_t> keys, const Grouping& grouping);

// Merges the keys before `split` with those from there on, and pairs equal ones as it meets them.
int64_t group_by_merging(std::span<const int64_t> keys, int64_t split, const Grouping& grouping);

}  // namespace tsh::kernels::cpu

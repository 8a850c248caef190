#pragma once

// Where the pattern that several tensors make on one storage repeats.

#include <cstdint>
#include <span>
#include <vector>

#include "interp/explore/picture_cover.h"

namespace tsh::interp {

// From cell `begin` on, every tensor covers `count` stretches of `length` cells alike.
struct Period {
  int64_t begin;
  int64_t length;
  int64_t count;

  int64_t end() const { return begin + length * count; }
};

// The longest period among the first `cells` cells, then one inside that period's first stretch,
// and so on. Each has a length and a count of at least 2.
std::vector<Period> find_periods(std::span<const Cover> covers, int64_t cells);

}  // namespace tsh::interp

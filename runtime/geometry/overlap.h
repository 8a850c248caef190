#pragma once

#include <cstdint>
#include <vector>

#include "kernels/common/strided_view.h"

namespace tsh {

// The bytes that a tensor addresses within its storage. `offset` and `strides` count elements and
// are not negative; if there is an element, the end of the last one, in bytes, fits in int64.
struct Footprint {
  IntSpan sizes;
  IntSpan strides;
  int64_t offset;
  int64_t element_size;
};

// kUndecided means that the work budget ran out. It must never be taken for kNo.
enum class Answer : uint8_t { kNo, kYes, kUndecided };

struct Overlap {
  Answer answer;
  // With kYes, two indices whose elements share a byte.
  std::vector<int64_t> first;
  std::vector<int64_t> second;
};

// Search steps, enough for some tens of milliseconds.
inline constexpr int64_t kOverlapBudget = 1'000'000;

// Whether some byte is addressed by both. The two lie in one storage.
Overlap find_overlap(const Footprint& a, const Footprint& b, int64_t budget = kOverlapBudget);

// Whether two different indices address one element. `first` precedes `second` in index order.
Overlap find_self_overlap(const Footprint& a, int64_t budget = kOverlapBudget);

// Whether an element of `a` shares a byte with an element of `b` that has another index. The two
// have equal sizes.
Overlap find_overlap_across_indices(const Footprint& a, const Footprint& b,
                                    int64_t budget = kOverlapBudget);

}  // namespace tsh

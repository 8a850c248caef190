#pragma once

#include <cstdint>

#include "interp/values/type.h"

namespace tsh::interp {

const Type& range_type();

class Range final : public Object {
 public:
  const Type& type() const override { return range_type(); }

  Range(int64_t from, int64_t to, int64_t by);  // `by` is not zero.

  // Unsigned, so that a step past the last item may wrap around.
  int64_t at(uint64_t position) const {
    return static_cast<int64_t>(static_cast<uint64_t>(start) +
                                position * static_cast<uint64_t>(step));
  }

  const int64_t start;
  const int64_t stop;
  const int64_t step;
  const uint64_t count;
};

}  // namespace tsh::interp

#pragma once

#include <algorithm>

#include "kernels/common/dtype.h"

namespace tsh {

// bool, then integers, then floats.
constexpr int kind_of(Dtype dtype) {
  if (dtype == Dtype::kBool) return 0;
  return is_floating(dtype) ? 2 : 1;
}

// Whether a result may be stored in place or through out=: it may narrow, but not drop a kind.
constexpr bool can_cast(Dtype from, Dtype to) { return kind_of(from) <= kind_of(to); }

constexpr Dtype promote_types(Dtype a, Dtype b) {
  const Dtype low = std::min(a, b);
  const Dtype high = std::max(a, b);
  // Two pairs have the same width, yet neither holds the other's values.
  if (low == Dtype::kUInt8 && high == Dtype::kInt8) return Dtype::kInt16;
  if (low == Dtype::kFloat16 && high == Dtype::kBFloat16) return Dtype::kFloat32;
  return high;
}

// The dtype when `weak` (a zero-dimensional tensor or a number) meets something of higher standing.
constexpr Dtype promote_weakly(Dtype strong, Dtype weak) {
  return kind_of(weak) > kind_of(strong) ? weak : strong;
}

}  // namespace tsh

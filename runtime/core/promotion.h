#pragma once

#include "kernels/common/dtype.h"

namespace tsh {

// Whether a result may be stored in place or through out=. It may narrow on the way.
constexpr bool can_cast(Dtype from, Dtype to) {
  return traits_of(from).category <= traits_of(to).category;
}

// Rows and columns are in the order of kBasicDtypes.
// clang-format off
inline constexpr auto kPromotions = [] {
  using enum Dtype;
  constexpr Dtype kB = kBool, kU8 = kUInt8, kI8 = kInt8, kI16 = kInt16, kI32 = kInt32,
      kI64 = kInt64, kF16 = kFloat16, kB16 = kBFloat16, kF32 = kFloat32, kF64 = kFloat64;
  return std::array<std::array<Dtype, kBasicDtypes.size()>, kBasicDtypes.size()>{{
      {kB,   kU8,  kI8,  kI16, kI32, kI64, kF16, kB16, kF32, kF64},
      {kU8,  kU8,  kI16, kI16, kI32, kI64, kF16, kB16, kF32, kF64},
      {kI8,  kI16, kI8,  kI16, kI32, kI64, kF16, kB16, kF32, kF64},
      {kI16, kI16, kI16, kI16, kI32, kI64, kF16, kB16, kF32, kF64},
      {kI32, kI32, kI32, kI32, kI32, kI64, kF16, kB16, kF32, kF64},
      {kI64, kI64, kI64, kI64, kI64, kI64, kF16, kB16, kF32, kF64},
      {kF16, kF16, kF16, kF16, kF16, kF16, kF16, kF32, kF32, kF64},
      {kB16, kB16, kB16, kB16, kB16, kB16, kF32, kB16, kF32, kF64},
      {kF32, kF32, kF32, kF32, kF32, kF32, kF32, kF32, kF32, kF64},
      {kF64, kF64, kF64, kF64, kF64, kF64, kF64, kF64, kF64, kF64},
  }};
}();
// clang-format on

// Refuses most pairs that have a dtype for storage only, as PyTorch does.
Dtype promote_extended(Dtype a, Dtype b);

constexpr Dtype promote_types(Dtype a, Dtype b) {
  if (is_extended(a) || is_extended(b)) return promote_extended(a, b);
  return kPromotions[static_cast<size_t>(a)][static_cast<size_t>(b)];
}

// The result of combining a `strong` dtype with a `weak` one, that of a zero-dimensional tensor or
// a number. The weak one counts only if its Category is higher.
Dtype promote_weakly(Dtype strong, Dtype weak);

// The complex dtype whose parts are of `dtype`, a float.
Dtype complex_of(Dtype dtype);

}  // namespace tsh

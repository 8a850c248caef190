#pragma once

// The C++ type of each dtype's elements, and the conversions between them. These are branch-free
// integer and float arithmetic, so they vectorise. A GPU has instructions for 16-bit floats, which
// give the same bits but for a NaN's.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/dtype.h"
#include "kernels/common/host_device.h"

namespace tsh::kernels {

// Not C++'s bool, because view(torch.bool) can put any byte in one.
struct Bool {
  uint8_t byte;
};

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

// Calls `visitor(T{})`, where T is the element type of `dtype`, a basic one.
template <typename Visitor>
TSH_HOST_DEVICE constexpr decltype(auto) visit_dtype(Dtype dtype, Visitor visitor) {
  // clang-format off
  switch (dtype) {
    case Dtype::kBool: return visitor(Bool{});
    case Dtype::kUInt8: return visitor(uint8_t{});
    case Dtype::kInt8: return visitor(int8_t{});
    case Dtype::kInt16: return visitor(int16_t{});
    case Dtype::kInt32: return visitor(int32_t{});
    case Dtype::kInt64: return visitor(int64_t{});
    case Dtype::kFloat16: return visitor(Float16{});
    case Dtype::kBFloat16: return visitor(BFloat16{});
    case Dtype::kFloat32: return visitor(float{});
    default: break;
  }
  // clang-format on
  return visitor(double{});
}

template <typename T>
inline constexpr Dtype kDtypeOf = [] {
  for (const Dtype dtype : kBasicDtypes) {
    if (visit_dtype(dtype, []<typename U>(U) { return std::is_same_v<T, U>; })) return dtype;
  }
  __builtin_unreachable();  // Not a constant expression, so any other T fails to compile.
}();

// Calls `visitor(T{})` with the unsigned integer of `bytes` bytes. Moving elements needs no more.
template <typename Visitor>
TSH_HOST_DEVICE constexpr decltype(auto) visit_width(int64_t bytes, Visitor visitor) {
  if (bytes == 1) return visitor(uint8_t{});
  if (bytes == 2) return visitor(uint16_t{});
  if (bytes == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

TSH_HOST_DEVICE inline float widen(BFloat16 value) {
#ifdef __CUDA_ARCH__
  // nvcc would do a plain shift ahead of a choice among functors, and keep every lane in a
  // register.
  float wide;
  asm("mov.b32 %0, {0, %1};" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  return std::bit_cast<float>(uint32_t{value.bits} << 16);
#endif
}

TSH_HOST_DEVICE inline float widen(Float16 value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const uint32_t sign = (value.bits & 0x8000U) << 16;
  const uint32_t magnitude = value.bits & 0x7FFFU;
  const uint32_t normal = (magnitude << 13) + ((127U - 15U) << 23);
  const uint32_t special = (magnitude << 13) | 0x7F800000U;
  const auto subnormal =
      std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t finite = magnitude < 0x0400U ? subnormal : normal;
  return std::bit_cast<float>(sign | (magnitude >= 0x7C00U ? special : finite));
#endif
}

// Drops the low `count` bits, rounding to nearest and ties to even.
TSH_HOST_DEVICE inline uint32_t round_off(uint32_t bits, int count) {
  return (bits + ((1U << (count - 1)) - 1) + ((bits >> count) & 1U)) >> count;
}

TSH_HOST_DEVICE inline BFloat16 to_bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  BFloat16 narrow;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
  return narrow;
#else
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return {static_cast<uint16_t>(nan ? 0x7FC0U : round_off(bits, 16))};
#endif
}

TSH_HOST_DEVICE inline Float16 to_float16(float value) {
#ifdef __CUDA_ARCH__
  Float16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
  return narrow;
#else
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFU;
  const uint32_t normal = round_off(magnitude - ((127U - 15U) << 23), 13);
  // Floats in [0.5, 1) are 2^-24 apart, as float16's subnormals are, so the addition rounds.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                             std::bit_cast<uint32_t>(0.5F);
  const uint32_t special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  const uint32_t finite = magnitude < std::bit_cast<uint32_t>(0x1p-14F) ? subnormal : normal;
  const bool too_large = magnitude >= std::bit_cast<uint32_t>(0x1p16F);
  return {static_cast<uint16_t>(((bits >> 16) & 0x8000U) | (too_large ? special : finite))};
#endif
}

// C++ leaves a float that does not fit undefined. We give what PyTorch gives on x86-64: the lowest
// value of the register that the conversion goes through, cut down to the width of `To`.
template <std::integral To, std::floating_point From>
TSH_HOST_DEVICE To truncate_to(From value) {
  using Register = std::conditional_t<sizeof(To) == 8 || std::is_unsigned_v<To>, int64_t, int32_t>;
  constexpr auto kLowest = static_cast<From>(std::numeric_limits<Register>::min());
  const bool fits = (value >= kLowest) & (value < -kLowest);
  return static_cast<To>(static_cast<Register>(fits ? value : kLowest));
}

// What `Tensor.to` does to one element.
template <typename To, typename From>
TSH_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<From, Bool>) {
    return convert<To>(
        static_cast<uint8_t>((value.byte + 255) >> 8));  // `!= 0` would not vectorise.
  } else if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(widen(value));
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    return truncate_to<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tsh::kernels

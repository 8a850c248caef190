#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tsh {

enum class Dtype : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

inline constexpr std::array kDtypes = {
    Dtype::kBool,  Dtype::kUInt8,   Dtype::kInt8,     Dtype::kInt16,   Dtype::kInt32,
    Dtype::kInt64, Dtype::kFloat16, Dtype::kBFloat16, Dtype::kFloat32, Dtype::kFloat64,
};

namespace dtype_tables {
inline constexpr std::array<int8_t, kDtypes.size()> kSizes = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
inline constexpr std::array<std::string_view, kDtypes.size()> kNames = {
    "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64",
};
}  // namespace dtype_tables

constexpr int64_t element_size(Dtype dtype) {
  return dtype_tables::kSizes[static_cast<size_t>(dtype)];
}

constexpr std::string_view name_of(Dtype dtype) {
  return dtype_tables::kNames[static_cast<size_t>(dtype)];
}

constexpr bool is_floating(Dtype dtype) { return dtype >= Dtype::kFloat16; }

constexpr bool is_16_bit_float(Dtype dtype) {
  return dtype == Dtype::kFloat16 || dtype == Dtype::kBFloat16;
}

// Kernels do arithmetic in seven dtypes only, which keeps template instances few. The other three
// are converted on the way in and out.
constexpr Dtype arithmetic_dtype(Dtype dtype) {
  if (dtype == Dtype::kBool) return Dtype::kUInt8;
  return is_16_bit_float(dtype) ? Dtype::kFloat32 : dtype;
}

class DtypeSet {
 public:
  constexpr DtypeSet(std::initializer_list<Dtype> members) {
    for (const Dtype dtype : members) bits_ |= bit(dtype);
  }

  constexpr bool contains(Dtype dtype) const { return (bits_ & bit(dtype)) != 0; }

  friend constexpr DtypeSet operator|(DtypeSet a, DtypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  static constexpr uint32_t bit(Dtype dtype) { return 1U << static_cast<uint32_t>(dtype); }

  uint32_t bits_ = 0;
};

inline constexpr DtypeSet kIntegers = {Dtype::kUInt8, Dtype::kInt8, Dtype::kInt16, Dtype::kInt32,
                                       Dtype::kInt64};
inline constexpr DtypeSet kFloats = {Dtype::kFloat16, Dtype::kBFloat16, Dtype::kFloat32,
                                     Dtype::kFloat64};
inline constexpr DtypeSet kNumbers = kIntegers | kFloats;
inline constexpr DtypeSet kIntegersAndBool = kIntegers | DtypeSet{Dtype::kBool};
inline constexpr DtypeSet kAllDtypes = kIntegersAndBool | kFloats;

}  // namespace tsh

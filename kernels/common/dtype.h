#pragma once

#include <array>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tsh {

// In the order of kDtypeTraits. The basic dtypes, which are all that a kernel knows, come first.
// The runtime builds the extended ones on them; see runtime/core/extended_backend.h.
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
  kComplex64,
  kComplex128,
  // These can be stored, moved and converted, but not computed with.
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat8E4M3FN,
  kFloat8E5M2,
  kFloat8E4M3FNUZ,
  kFloat8E5M2FNUZ,
  kFloat8E8M0FNU,
};

// A result may be stored in a dtype of its own category or a higher one.
enum class Category : uint8_t { kBool, kInteger, kFloat, kComplex };

struct DtypeTraits {
  Dtype dtype;
  std::string_view name;
  int8_t size;
  Category category;
  // Kernels compute in seven dtypes only, which keeps template instances few. The others are
  // converted on the way in and out.
  Dtype arithmetic;
  int8_t digits;  // Every integer of so many bits is exact, as in std::numeric_limits.
  double lowest;  // These two are finite. An int64's highest is rounded up to 2^63.
  double highest;
};

// clang-format off
inline constexpr auto kDtypeTraits = [] {
  using enum Dtype;
  constexpr Category kInteger = Category::kInteger;
  constexpr Category kFloat = Category::kFloat;
  constexpr Category kComplex = Category::kComplex;
  return std::to_array<DtypeTraits>({
      {kBool,     "bool",     1, Category::kBool, kUInt8, 1, 0, 1},
      {kUInt8,    "uint8",    1, kInteger, kUInt8,    8, 0, UINT8_MAX},
      {kInt8,     "int8",     1, kInteger, kInt8,     7, INT8_MIN, INT8_MAX},
      {kInt16,    "int16",    2, kInteger, kInt16,   15, INT16_MIN, INT16_MAX},
      {kInt32,    "int32",    4, kInteger, kInt32,   31, INT32_MIN, INT32_MAX},
      {kInt64,    "int64",    8, kInteger, kInt64,   63, -0x1p63, 0x1p63},
      {kFloat16,  "float16",  2, kFloat,   kFloat32, 11, -0x1.ffcp15, 0x1.ffcp15},
      {kBFloat16, "bfloat16", 2, kFloat,   kFloat32,  8, -0x1.fep127, 0x1.fep127},
      {kFloat32,  "float32",  4, kFloat,   kFloat32, 24, -FLT_MAX, FLT_MAX},
      {kFloat64,  "float64",  8, kFloat,   kFloat64, 53, -DBL_MAX, DBL_MAX},
      {kComplex64,      "complex64",       8, kComplex, kComplex64,      24, -FLT_MAX, FLT_MAX},
      {kComplex128,     "complex128",     16, kComplex, kComplex128,     53, -DBL_MAX, DBL_MAX},
      {kUInt16,         "uint16",          2, kInteger, kUInt16,         16, 0, UINT16_MAX},
      {kUInt32,         "uint32",          4, kInteger, kUInt32,         32, 0, UINT32_MAX},
      {kUInt64,         "uint64",          8, kInteger, kUInt64,         64, 0, 0x1p64},
      {kFloat8E4M3FN,   "float8_e4m3fn",   1, kFloat,   kFloat8E4M3FN,    4, -448, 448},
      {kFloat8E5M2,     "float8_e5m2",     1, kFloat,   kFloat8E5M2,      3, -57344, 57344},
      {kFloat8E4M3FNUZ, "float8_e4m3fnuz", 1, kFloat,   kFloat8E4M3FNUZ,  4, -240, 240},
      {kFloat8E5M2FNUZ, "float8_e5m2fnuz", 1, kFloat,   kFloat8E5M2FNUZ,  3, -57344, 57344},
      {kFloat8E8M0FNU,  "float8_e8m0fnu",  1, kFloat,   kFloat8E8M0FNU,   1, 0x1p-127, 0x1p127},
  });
}();
// clang-format on

template <size_t Count>
inline constexpr auto kFirstDtypes = [] {
  std::array<Dtype, Count> first{};
  for (size_t i = 0; i < Count; ++i) first[i] = kDtypeTraits[i].dtype;
  return first;
}();
inline constexpr auto kDtypes = kFirstDtypes<kDtypeTraits.size()>;
inline constexpr auto kBasicDtypes = kFirstDtypes<static_cast<size_t>(Dtype::kComplex64)>;

constexpr const DtypeTraits& traits_of(Dtype dtype) {
  return kDtypeTraits[static_cast<size_t>(dtype)];
}

constexpr int64_t element_size(Dtype dtype) { return traits_of(dtype).size; }
constexpr std::string_view name_of(Dtype dtype) { return traits_of(dtype).name; }
constexpr Dtype arithmetic_dtype(Dtype dtype) { return traits_of(dtype).arithmetic; }
constexpr double lowest_value(Dtype dtype) { return traits_of(dtype).lowest; }
constexpr double highest_value(Dtype dtype) { return traits_of(dtype).highest; }
constexpr bool is_floating(Dtype dtype) { return traits_of(dtype).category == Category::kFloat; }
constexpr bool is_16_bit_float(Dtype dtype) {
  return is_floating(dtype) && element_size(dtype) == 2;
}

constexpr bool is_complex(Dtype dtype) { return traits_of(dtype).category == Category::kComplex; }
// Floating or complex: what can have a gradient.
constexpr bool is_inexact(Dtype dtype) { return traits_of(dtype).category >= Category::kFloat; }
constexpr bool is_extended(Dtype dtype) { return dtype >= Dtype::kComplex64; }
constexpr bool is_storage_only(Dtype dtype) { return dtype >= Dtype::kUInt16; }

// Of the real and the imaginary part of a complex dtype. Any other is its own.
constexpr Dtype real_dtype(Dtype dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == Dtype::kComplex64 ? Dtype::kFloat32 : Dtype::kFloat64;
}
// The narrowest that holds a float of `dtype`.
constexpr Dtype complex_dtype(Dtype dtype) {
  return real_dtype(dtype) == Dtype::kFloat64 ? Dtype::kComplex128 : Dtype::kComplex64;
}

// For elements that are only moved or counted: an integer dtype, or complex128 for 16 bytes.
constexpr Dtype dtype_of_width(int64_t bytes) {
  for (const Dtype dtype : {Dtype::kInt16, Dtype::kInt32, Dtype::kInt64, Dtype::kComplex128}) {
    if (element_size(dtype) == bytes) return dtype;
  }
  return Dtype::kUInt8;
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
// All the basic dtypes, and no extended one.
inline constexpr DtypeSet kAllDtypes = kIntegersAndBool | kFloats;

}  // namespace tsh

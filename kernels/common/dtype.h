#pragma once

#include <array>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tsh {

// In the order of kDtypeTraits. Nothing else depends on the order.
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

// A result may be stored in a dtype of its own category or a higher one.
enum class Category : uint8_t { kBool, kInteger, kFloat };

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
  });
}();
// clang-format on

inline constexpr auto kDtypes = [] {
  std::array<Dtype, kDtypeTraits.size()> all{};
  for (const DtypeTraits& traits : kDtypeTraits) all[&traits - kDtypeTraits.data()] = traits.dtype;
  return all;
}();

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

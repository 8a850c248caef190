#include "runtime/io/stored.h"

#include <algorithm>
#include <array>

namespace tsh::io {
namespace {

// Our own dtypes come first, in the order in which safetensors writes tensors: widest first, which
// aligns every entry.
constexpr auto kStoredDtypes = std::to_array<StoredDtype>({
    {"complex128", "", "ComplexDoubleStorage", "c16", 128, Dtype::kComplex128},
    {"uint64", "U64", "", "u8", 64, Dtype::kUInt64},
    {"int64", "I64", "LongStorage", "i8", 64, Dtype::kInt64},
    {"float64", "F64", "DoubleStorage", "f8", 64, Dtype::kFloat64},
    {"complex64", "C64", "ComplexFloatStorage", "c8", 64, Dtype::kComplex64},
    {"float32", "F32", "FloatStorage", "f4", 32, Dtype::kFloat32},
    {"uint32", "U32", "", "u4", 32, Dtype::kUInt32},
    {"int32", "I32", "IntStorage", "i4", 32, Dtype::kInt32},
    {"bfloat16", "BF16", "BFloat16Storage", "", 16, Dtype::kBFloat16},
    {"float16", "F16", "HalfStorage", "f2", 16, Dtype::kFloat16},
    {"uint16", "U16", "", "u2", 16, Dtype::kUInt16},
    {"int16", "I16", "ShortStorage", "i2", 16, Dtype::kInt16},
    {"float8_e5m2fnuz", "F8_E5M2FNUZ", "", "", 8, Dtype::kFloat8E5M2FNUZ},
    {"float8_e4m3fnuz", "F8_E4M3FNUZ", "", "", 8, Dtype::kFloat8E4M3FNUZ},
    {"float8_e8m0fnu", "F8_E8M0", "", "", 8, Dtype::kFloat8E8M0FNU},
    {"float8_e4m3fn", "F8_E4M3", "", "", 8, Dtype::kFloat8E4M3FN},
    {"float8_e5m2", "F8_E5M2", "", "", 8, Dtype::kFloat8E5M2},
    {"int8", "I8", "CharStorage", "i1", 8, Dtype::kInt8},
    {"uint8", "U8", "ByteStorage", "u1", 8, Dtype::kUInt8},
    {"bool", "BOOL", "BoolStorage", "b1", 8, Dtype::kBool},

    {"complex32", "", "", "", 32},
    {"float6_e2m3", "F6_E2M3", "", "", 6},
    {"float6_e3m2", "F6_E3M2", "", "", 6},
    {"float4_e2m1", "F4", "", "", 4},
    {"float4_e2m1fn_x2", "", "", "", 8},
    {"qint8", "", "QInt8Storage", "", 8},
    {"quint8", "", "QUInt8Storage", "", 8},
    {"qint32", "", "QInt32Storage", "", 32},
    {"quint4x2", "", "QUInt4x2Storage", "", 4},
    {"quint2x4", "", "QUInt2x4Storage", "", 2},
});

}  // namespace

const StoredDtype* find_stored_dtype(std::string_view StoredDtype::* column,
                                     std::string_view name) {
  const auto* found = std::ranges::find(kStoredDtypes, name, column);
  return found == kStoredDtypes.end() || name.empty() ? nullptr : found;
}

const StoredDtype& unknown_dtype() {
  static constexpr StoredDtype kUnknown = {"unknown", "", "", "", 8};
  return kUnknown;
}

const StoredDtype& stored_dtype(Dtype dtype) {
  return *std::ranges::find(kStoredDtypes, dtype, &StoredDtype::computable);
}

}  // namespace tsh::io

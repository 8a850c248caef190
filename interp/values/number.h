#pragma once

// bool, int and float. An int has 64 bits, and a result that needs more is a missing feature.

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "interp/values/type.h"

namespace tsh::interp {

const Type& bool_type();
const Type& int_type();
const Type& float_type();

// Here `number`, `left` and `right` are bools, ints or floats.
inline double as_double(const Value& number) {
  return number.is(Kind::kFloat) ? number.as_float() : static_cast<double>(number.as_int());
}
Value arithmetic(BinaryOp op, const Value& left, const Value& right);        // Absent if undefined.
std::partial_ordering order_numbers(const Value& left, const Value& right);  // Exact.
int64_t truncate_to_int(const Value& number);

inline uint64_t magnitude(int64_t value) {
  return value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}
// For a result that only Python's unbounded ints could hold.
[[noreturn]] void refuse_wide_int(std::string_view result);
int64_t with_sign(bool negative, uint64_t abs_value);  // Refuses a result that does not fit.

// Python's int(text, base) and float(text).
int64_t parse_int(std::string_view text, int64_t base);
double parse_float(std::string_view text);

// The shortest text that reads back as the same float.
std::string float_repr(double value);

// Numbers hash to their value modulo a prime, as in CPython's long_hash and _Py_HashDouble. So
// equal ints and floats hash alike, and a set of numbers iterates in CPython's order.
uint64_t hash_int(int64_t value);

}  // namespace tsh::interp

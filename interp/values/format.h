#pragma once

// Python's three ways to format: format(value, spec), str.format and the % operator.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "interp/values/callable.h"

namespace tsh::interp {

// [[fill]align][sign][z][#][0][width][grouping][.precision][type]. A char is 0 where omitted.
struct FormatSpec {
  std::string_view fill;  // One code point, or empty.
  char align = 0;
  char sign = 0;
  bool drop_sign_of_zero = false;
  bool alternate = false;
  bool zero_pad = false;
  int64_t width = 0;
  char grouping = 0;
  std::optional<int64_t> precision;
  char type = 0;
};

FormatSpec parse_format_spec(std::string_view spec);  // The result points into `spec`.
// Takes a width or precision off the front of `text`, if one is there.
std::optional<int64_t> take_count(std::string_view& text);

// `min_digits` is the precision that only % formatting allows for an integer.
std::string format_int(int64_t value, const FormatSpec& spec, int64_t min_digits = 0);
std::string format_number(const Value& number, const FormatSpec& spec);
std::string format_text(std::string_view text, const FormatSpec& spec);

// Puts `left` and `right` copies of `fill` around `text`.
std::string pad(std::string_view text, std::string_view fill, int64_t left, int64_t right);

// A field's !s, !r or !a.
std::string apply_conversion(const Value& value, char conversion);

// `named` is subscripted by the fields that have a name.
std::string format_braces(std::string_view pattern, std::span<const Value> positional,
                          const Value& named);
std::string format_percent(std::string_view pattern, const Value& operand);

}  // namespace tsh::interp

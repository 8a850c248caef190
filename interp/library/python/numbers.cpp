// The builtins that work on numbers.

#include <cmath>

#include "interp/library/python/python.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

void require_number(std::string_view function, const Value& value) {
  if (value.is_number()) return;
  if (!value.is(Kind::kTensor) && !is_class_instance(value) &&
      type_of(value).number(value).present())
    throw MissingFeature<kTypeError>(
        "tensorsh leaves out {}() of {}\nhelp: take a Python number with .item()", function,
        repr(value));
  throw TypeError("{}() takes a Python number, not {}{}", function, describe_type(value),
                  value.is(Kind::kTensor)
                      ? "\nhelp: use the tensor's own methods, or take its number with .item()"
                      : "");
}

Value absolute(const Bound& args) {
  if (Value result = type_of(args[0]).absolute(args[0]); result.present()) return result;
  throw TypeError("cannot apply abs() to '{}'", type_name(args[0]));
}

// To a multiple of 10**zeros, with ties to even.
int64_t round_int(int64_t value, uint64_t zeros) {
  if (zeros > 19) return 0;
  uint64_t unit = 1;
  for (uint64_t i = 0; i < zeros; ++i) unit *= 10;
  const uint64_t whole = magnitude(value) / unit;
  const uint64_t rest = magnitude(value) % unit;
  const bool up = rest > unit - rest || (rest == unit - rest && whole % 2 == 1);
  return with_sign(value < 0, (whole + (up ? 1 : 0)) * unit);
}

// Goes through decimal text, since scaling by a power of ten would round twice.
double round_float(double value, int64_t decimals) {
  constexpr int kMostDecimals = 323;
  constexpr int kMostWholeDigits = 309;
  if (!std::isfinite(value) || decimals > kMostDecimals) return value;
  if (decimals >= 0) return parse_float(fmt::format("{:.{}f}", value, decimals));
  if (decimals <= -kMostWholeDigits) return std::copysign(0.0, value);

  const double size = std::fabs(value);
  const int64_t kept = std::ssize(fmt::format("{:.0f}", std::trunc(size))) + decimals;
  double rounded = 0;
  if (kept > 0) {
    rounded = parse_float(fmt::format("{:.{}e}", size, kept - 1));
  } else if (const double unit = parse_float(fmt::format("1e{}", -decimals)); size > unit / 2) {
    rounded = unit;
  }
  if (std::isinf(rounded)) throw OverflowError("{} rounds to more than a float can hold", value);
  return std::copysign(rounded, value);
}

Value round(const Bound& args) {
  const Value& number = args[0];
  if (Value own =
          call_special(number, Symbol("__round__"), {{&args[1], args[1].is_none() ? 0U : 1U}});
      own.present())
    return own;
  require_number("round", number);
  const int64_t decimals = args[1].is_none() ? 0 : to_index(args[1]);
  if (number.is_integral()) {
    return Value::integer(round_int(number.as_int(), decimals < 0 ? magnitude(decimals) : 0));
  }
  if (!args[1].is_none()) return Value::real(round_float(number.as_float(), decimals));
  return Value::integer(truncate_to_int(Value::real(std::nearbyint(number.as_float()))));
}

Value divmod(const Bound& args) {
  for (const size_t side : {0, 1}) {
    const Symbol method(side == 0 ? "__divmod__" : "__rdivmod__");
    Value own = call_special(args[side], method, {{&args[1 - side], 1}});
    if (own.present() && !identical(own, not_implemented())) return own;
  }
  require_number("divmod", args[0]);
  require_number("divmod", args[1]);
  return make_tuple({arithmetic(BinaryOp::kFloorDivide, args[0], args[1]),
                     arithmetic(BinaryOp::kModulo, args[0], args[1])});
}

// By the extended Euclidean algorithm. The result may be negative.
__int128_t modular_inverse(int64_t value, __int128_t modulus) {
  __int128_t rest = (value % modulus + modulus) % modulus;
  __int128_t next_rest = modulus;
  __int128_t factor = 1;
  __int128_t next_factor = 0;
  while (next_rest != 0) {
    const __int128_t quotient = rest / next_rest;
    rest = std::exchange(next_rest, rest - quotient * next_rest);
    factor = std::exchange(next_factor, factor - quotient * next_factor);
  }
  if (rest != 1)
    throw ValueError("{} has no inverse modulo {}", value, static_cast<uint64_t>(modulus));
  return factor;
}

Value power(const Bound& args) {
  if (args[2].is_none()) return binary(BinaryOp::kPower, args[0], args[1]);
  if (Value own = call_special(args[0], dunder(BinaryOp::kPower, Side::kLeft),
                               {std::array{args[1], args[2]}});
      own.present())
    return own;
  const int64_t base = to_index(args[0]);
  const int64_t exponent = to_index(args[1]);
  const __int128_t modulus = magnitude(to_index(args[2]));
  if (modulus == 0) throw ValueError("the modulus of pow() cannot be zero");
  __int128_t square = exponent < 0 ? modular_inverse(base, modulus) : base;
  __int128_t result = 1 % modulus;
  for (uint64_t bits = magnitude(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = result * square % modulus;
    square = square * square % modulus;
  }
  // This gives the result the sign of the modulus.
  return arithmetic(BinaryOp::kModulo, Value::integer(static_cast<int64_t>(result)),
                    Value::integer(to_index(args[2])));
}

template <char type>
Value in_base(const Bound& args) {
  return make_str(format_int(to_index(args[0]), {.alternate = true, .type = type}));
}

}  // namespace

void define_number_builtins(Module& builtins) {
  builtins.define_functions({
      {"abs", "x, /", absolute},
      {"round", "number, ndigits=None", round},
      {"divmod", "x, y, /", divmod},
      {"pow", "base, exp, mod=None", power},
      {"bin", "number, /", in_base<'b'>},
      {"oct", "number, /", in_base<'o'>},
      {"hex", "number, /", in_base<'x'>},
  });
}

}  // namespace tsh::interp

#include "interp/values/number.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

constexpr int kHashBits = 61;
constexpr uint64_t kHashPrime = (uint64_t{1} << kHashBits) - 1;

uint64_t signed_hash(bool negative, uint64_t residue) {
  if (!negative) return residue;
  return 0 - (residue == 1 ? 2 : residue);  // CPython never hashes to -1.
}

// A finite float is mantissa * 2**exponent.
struct Decomposed {
  int64_t mantissa;
  int exponent;
};

Decomposed decompose(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return {static_cast<int64_t>(std::ldexp(fraction, 53)), exponent - 53};
}

uint64_t hash_float(double value) {
  if (std::isnan(value)) return 0;
  if (std::isinf(value)) return signed_hash(value < 0, 314159);
  const auto [mantissa, exponent] = decompose(value);
  const int turn = (exponent % kHashBits + kHashBits) % kHashBits;  // 2**61 % kHashPrime is 1.
  return signed_hash(
      value < 0, static_cast<uint64_t>((__uint128_t{magnitude(mantissa)} << turn) % kHashPrime));
}

Value integer_ratio(double value) {
  if (!std::isfinite(value)) truncate_to_int(Value::real(value));  // Raises the fitting error.
  if (value == std::floor(value)) {
    return make_tuple({Value::integer(truncate_to_int(Value::real(value))), Value::integer(1)});
  }
  const auto [mantissa, exponent] = decompose(value);
  const int zeros = std::countr_zero(magnitude(mantissa));
  return make_tuple(
      {Value::integer(mantissa >> zeros),
       arithmetic(BinaryOp::kPower, Value::integer(2), Value::integer(-exponent - zeros))});
}

// A number as typed, in lower case and without the space around it or its sign.
struct Numeral {
  explicit Numeral(std::string_view text) : body(trim(text, true, true, is_space)) {
    if (std::ranges::any_of(code_points(body), [](char32_t c) { return c > '9' && is_decimal(c); }))
      throw MissingFeature<kValueError>("tensorsh leaves out digits other than 0 to 9, as in {}",
                                        quote(text));
    for (char& c : body) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    negative = body.starts_with('-');
    if (negative || body.starts_with('+')) body.erase(0, 1);
  }

  // Drops only underscores between two digits. Any other stays, so that parsing then fails.
  void drop_underscores(int (*is_digit)(int)) {
    const auto digit_at = [&](size_t i) {
      return i < body.size() && is_digit(static_cast<unsigned char>(body[i])) != 0;
    };
    std::string kept;
    for (size_t i = 0; i < body.size(); ++i) {
      if (body[i] != '_' || !digit_at(i - 1) || !digit_at(i + 1)) kept += body[i];
    }
    body = std::move(kept);
  }

  std::string body;
  bool negative;
};

// The text of a str or bytes, or null.
const std::string* numeral_text(const Value& value) {
  if (value.is(Kind::kStr)) return &value.as<Str>().text();
  const auto* bytes = value.try_as<Bytes>();
  return bytes != nullptr ? &bytes->bytes() : nullptr;
}

Value construct_int(const Bound& args) {
  if (const std::string* text = numeral_text(args[0])) {
    return Value::integer(parse_int(*text, args[1].present() ? to_index(args[1]) : 10));
  }
  if (args[1].present()) {
    throw TypeError("int() takes a base only with a str, not with {}", describe_type(args[0]));
  }
  if (!is_class_instance(args[0])) return Value::integer(truncate_to_int(to_number(args[0])));
  const Value own = call_special(args[0], Symbol("__int__"));
  return Value::integer(to_index(own.present() ? own : args[0]));
}

bool is_big_endian(const Value& byteorder) {
  const std::string& order = text_argument(byteorder, "byteorder");
  if (order != "big" && order != "little") {
    throw ValueError("byteorder must be 'little' or 'big', not {}", quote(order));
  }
  return order == "big";
}

Value int_from_bytes(const Bound& args) {
  std::string bytes = bytes_type().call({.positional = {&args[0], 1}}).as<Bytes>().bytes();
  if (!is_big_endian(args[1])) std::reverse(bytes.begin(), bytes.end());
  const bool negative = truthy(args[2]) && !bytes.empty() && (bytes[0] & 0x80) != 0;
  int64_t value = negative ? -1 : 0;
  for (const unsigned char byte : bytes) {
    if (__builtin_mul_overflow(value, 256, &value))
      refuse_wide_int(fmt::format("an int of {} bytes", bytes.size()));
    value |= byte;
  }
  return Value::integer(value);
}

Value int_to_bytes(const Bound& args) {
  const int64_t count = to_index(args[1]);
  if (count < 0) throw ValueError("length must not be negative, but is {}", count);
  check_text_size(count);
  int64_t rest = args[0].as_int();
  std::string bytes;
  for (int64_t i = 0; i < count; ++i, rest >>= 8) bytes += static_cast<char>(rest & 0xFF);
  const bool reads_negative = truthy(args[3]) && count > 0 && (bytes.back() & 0x80) != 0;
  if (rest != (reads_negative ? -1 : 0)) {
    throw OverflowError("{} does not fit in {} {} bytes", args[0].as_int(), count,
                        truthy(args[3]) ? "signed" : "unsigned");
  }
  if (is_big_endian(args[2])) std::reverse(bytes.begin(), bytes.end());
  return make_bytes(std::move(bytes));
}

// Operators between two numbers never reach their types; see protocol.cpp.
class NumberType : public Type {
 public:
  using Type::Type;

  std::string format(const Value& self, std::string_view spec) const override {
    return spec.empty() ? repr(self) : format_number(self, parse_format_spec(spec));
  }
  bool truthy(const Value& self) const override { return as_double(self) != 0; }
  Value number(const Value& self) const override { return self; }

  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "real") return unary(UnaryOp::kPlus, self);
    if (name.text() == "imag") return self.is(Kind::kFloat) ? Value::real(0) : Value::integer(0);
    return {};
  }

  std::string explain_missing(const Value& self, Symbol name) const override {
    if (tensor_type().find_method(name) == nullptr) return {};
    return fmt::format("{} is a method of tensors, and {} is a plain Python number", name.text(),
                       repr(self));
  }
};

class IntType : public NumberType {
 public:
  IntType() : NumberType("int") {
    set_constructor("x=0, /, base=", construct_int);
    add_methods({
        {"bit_length", "self",
         [](const Bound& args) {
           return Value::integer(static_cast<int64_t>(std::bit_width(magnitude(args[0].as_int()))));
         }},
        {"bit_count", "self",
         [](const Bound& args) {
           return Value::integer(std::popcount(magnitude(args[0].as_int())));
         }},
        {"is_integer", "self", [](const Bound&) { return Value::boolean(true); }},
        {"to_bytes", "self, length=1, byteorder='big', *, signed=False", int_to_bytes},
    });
  }

  std::string repr(const Value& self) const override { return std::to_string(self.as_int()); }
  uint64_t hash(const Value& self) const override { return hash_int(self.as_int()); }
  std::optional<int64_t> index(const Value& self) const override { return self.as_int(); }

  Value unary(UnaryOp op, const Value& self) const override {
    const int64_t value = self.as_int();
    if (op == UnaryOp::kMinus) return Value::integer(with_sign(value > 0, magnitude(value)));
    return Value::integer(op == UnaryOp::kInvert ? ~value : value);
  }

  Value absolute(const Value& self) const override {
    return Value::integer(with_sign(false, magnitude(self.as_int())));
  }

  Value get_class_property(Symbol name) const override {
    if (name.text() != "from_bytes") return {};
    return make_native("from_bytes", "bytes, byteorder='big', *, signed=False", int_from_bytes);
  }

 protected:
  explicit IntType(std::string_view name) : NumberType(name, &int_type()) {}
};

class BoolType final : public IntType {
 public:
  BoolType() : IntType("bool") {
    set_constructor("x=False, /",
                    [](const Bound& args) { return Value::boolean(interp::truthy(args[0])); });
  }

  std::string repr(const Value& self) const override {
    return self.as_int() != 0 ? "True" : "False";
  }
};

class FloatType final : public NumberType {
 public:
  FloatType() : NumberType("float") {
    set_constructor("x=0.0, /", [](const Bound& args) {
      const std::string* text = numeral_text(args[0]);
      return Value::real(text != nullptr ? parse_float(*text) : to_double(args[0]));
    });
    add_methods({
        {"is_integer", "self",
         [](const Bound& args) { return Value::boolean(std::fmod(args[0].as_float(), 1) == 0); }},
        {"as_integer_ratio", "self",
         [](const Bound& args) { return integer_ratio(args[0].as_float()); }},
    });
  }

  std::string repr(const Value& self) const override { return float_repr(self.as_float()); }
  uint64_t hash(const Value& self) const override { return hash_float(self.as_float()); }

  Value unary(UnaryOp op, const Value& self) const override {
    if (op == UnaryOp::kInvert) return {};
    return op == UnaryOp::kMinus ? Value::real(-self.as_float()) : self;
  }

  Value absolute(const Value& self) const override {
    return Value::real(std::fabs(self.as_float()));
  }
};

int base_of_prefix(std::string_view digits) {
  if (digits.starts_with("0x")) return 16;
  if (digits.starts_with("0o")) return 8;
  return digits.starts_with("0b") ? 2 : 0;
}

}  // namespace

const Type& bool_type() { return the_type<BoolType>(); }
const Type& int_type() { return the_type<IntType>(); }
const Type& float_type() { return the_type<FloatType>(); }

uint64_t hash_int(int64_t value) { return signed_hash(value < 0, magnitude(value) % kHashPrime); }

int64_t parse_int(std::string_view text, int64_t base) {
  if (base != 0 && (base < 2 || base > 36)) {
    throw ValueError("the base must be from 2 to 36, or 0, but is {}", base);
  }
  Numeral numeral(text);
  const int prefixed = base_of_prefix(numeral.body);
  numeral.drop_underscores(std::isalnum);
  std::string_view digits = numeral.body;
  int radix = base == 0 ? 10 : static_cast<int>(base);
  if (prefixed != 0 && (base == 0 || base == prefixed)) {
    radix = prefixed;
    digits.remove_prefix(2);
  }
  uint64_t abs_value = 0;
  const auto [end, failure] =
      std::from_chars(digits.data(), digits.data() + digits.size(), abs_value, radix);
  const bool ambiguous = base == 0 && prefixed == 0 && digits.starts_with('0') && abs_value != 0;
  if (failure == std::errc::invalid_argument || end != digits.data() + digits.size() || ambiguous) {
    throw ValueError("{} is not an integer in base {}", quote(text), radix);
  }
  if (failure != std::errc()) refuse_wide_int(quote(text));
  return with_sign(numeral.negative, abs_value);
}

double parse_float(std::string_view text) {
  Numeral numeral(text);
  numeral.drop_underscores(std::isdigit);
  const std::string& body = numeral.body;
  // strtod would also take hexadecimal, a second sign and nan(...).
  const bool plain = body.find_first_not_of("0123456789.e+-") == std::string::npos &&
                     body.find_first_of("+-") != 0 && !body.empty();
  char* end = nullptr;
  const double abs_value = std::strtod(body.c_str(), &end);
  if (*end != '\0' || !(plain || body == "inf" || body == "infinity" || body == "nan")) {
    throw ValueError("{} is not a number", quote(text));
  }
  return numeral.negative ? -abs_value : abs_value;
}

std::string float_repr(double value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

}  // namespace tsh::interp

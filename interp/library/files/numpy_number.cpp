#include "interp/library/files/numpy_number.h"

#include <cmath>
#include <map>

#include "interp/library/torch/convert.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/number.h"

namespace tsh::interp {
namespace {

const io::StoredDtype& dtype_of(const Value& self) { return *self.as<NumpyNumber>().scalar.dtype; }

// The Python number for a NumPy one. Any other value stays as it is.
Value plain(const Value& value) {
  const auto* number = value.try_as<NumpyNumber>();
  return number != nullptr ? to_value(number->scalar.number()) : value;
}

bool is_narrow_float(const io::StoredDtype& dtype) {
  return dtype.numpy.starts_with('f') && dtype.bits < 64;
}

double rounded(double number, const io::StoredDtype& dtype) {
  return Scalar(number).wrapped(*dtype.computable).number().to_double();
}

// As NumPy prints it: with the fewest digits that read back as the same number of its dtype.
std::string narrow_float_text(double number, const io::StoredDtype& dtype) {
  if (!std::isfinite(number)) return float_repr(number);
  std::string digits;
  for (int decimals = 0; digits.empty() || rounded(parse_float(digits), dtype) != number;
       ++decimals)
    digits = fmt::format("{:.{}e}", number, decimals);
  const double size = std::fabs(number);
  const bool is_scientific = size >= (dtype.bits == 16 ? 1e3 : 1e6) || (size < 1e-4 && size > 0);
  return is_scientific ? digits : float_repr(parse_float(digits));
}

// NumPy first rounds a Python number to the dtype of the float that it is compared with.
Value comparand(const Value& value, const Value& other) {
  if (!value.is_number() || !is_narrow_float(dtype_of(other))) return plain(value);
  return Value::real(rounded(as_double(value), dtype_of(other)));
}

// Python's arithmetic is NumPy's only at 64 bits; narrower dtypes would round or wrap.
Value operand(const Value& value) {
  if (value.try_as<NumpyNumber>() != nullptr && dtype_of(value).computable != Dtype::kFloat64 &&
      dtype_of(value).computable != Dtype::kInt64) {
    throw MissingFeature<kTypeError>(
        "tensorsh does not compute in NumPy's {}\nhelp: take a Python number with .item()",
        dtype_of(value).name);
  }
  return plain(value);
}

Value call_on_plain(const Value& self, std::string_view method) {
  return call(get_attribute(plain(self), Symbol(method)), {});
}

class NumpyNumberType final : public Type {
 public:
  // Of these classes, float64 alone derives from one of Python's.
  NumpyNumberType(std::string_view qualified_name, bool is_float64)
      : Type(qualified_name, is_float64 ? &float_type() : nullptr) {
    add_methods({{"item", "self", [](const Bound& args) { return plain(args[0]); }}});
    if (!is_float64) return;
    for (const std::string_view method : float_type().method_names()) {
      const auto forward = [method](const Bound& args) { return call_on_plain(args[0], method); };
      add_method(Symbol(method), make_native(method, "self", forward, this));
    }
  }

  std::string repr(const Value& self) const override {
    return plain(self).is(Kind::kBool) ? fmt::format("np.{}_", str(self))
                                       : fmt::format("np.{}({})", name(), str(self));
  }
  std::string str(const Value& self) const override {
    return is_narrow_float(dtype_of(self))
               ? narrow_float_text(plain(self).as_float(), dtype_of(self))
               : interp::str(plain(self));
  }
  std::string format(const Value& self, std::string_view spec) const override {
    return format_value(plain(self), spec);
  }

  bool truthy(const Value& self) const override { return interp::truthy(plain(self)); }
  uint64_t hash(const Value& self) const override { return interp::hash(plain(self)); }
  Value number(const Value& self) const override { return plain(self); }
  std::optional<int64_t> index(const Value& self) const override {
    const Value value = plain(self);
    return value.is(Kind::kInt) ? std::optional(value.as_int()) : std::nullopt;
  }

  Value unary(UnaryOp op, const Value& self) const override {
    return interp::unary(op, operand(self));
  }
  Value absolute(const Value& self) const override {
    const Value value = operand(self);
    return type_of(value).absolute(value);
  }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    if (is_tensor(left) || is_tensor(right)) return interp::binary(op, plain(left), plain(right));
    try {
      return interp::binary(op, operand(left), operand(right));
    } catch (const Error& error) {
      if (error.error_class().base != &kArithmeticError) throw;
      throw MissingFeature<kArithmeticError>("{}\nNumPy would only warn, which tensorsh leaves out",
                                             error.what());
    }
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (sequence_items(left) || sequence_items(right)) {
      throw MissingFeature<kTypeError>(
          "NumPy compares a number with each item of a sequence, which tensorsh does not\nhelp: "
          "take a Python number with .item()");
    }
    return interp::compare(op, comparand(left, right), comparand(right, left));
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    // NumPy's scalars have the attributes of its arrays.
    constexpr std::string_view kOfArrays =
        "T all any arg* astype clip conj* copy cum* dtype flat* imag is_integer itemsize max mean "
        "min nbytes ndim prod ravel real reshape round shape size squeeze std sum tobytes tolist "
        "var view";
    if (!is_among(name.text(), kOfArrays)) return Type::why_left_out(self, name);
    return "tensorsh leaves out NumPy's attributes\nhelp: take a Python number with .item()";
  }
};

}  // namespace

const Type& NumpyNumber::type() const {
  // Never destroyed, as the types are immortal and their names point into the map's keys.
  static auto& types = *new std::map<std::string, const Type*>();
  auto& [name, type] = *types.try_emplace(fmt::format("numpy.{}", scalar.dtype->name)).first;
  if (type == nullptr)
    type = &make_immortal<NumpyNumberType>(name, scalar.dtype->computable == Dtype::kFloat64);
  return *type;
}

}  // namespace tsh::interp

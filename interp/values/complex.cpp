#include "interp/values/complex.h"

#include <cmath>
#include <optional>

#include "interp/values/classes/special_methods.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/native.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

using ComplexNumber = std::complex<double>;

std::optional<ComplexNumber> complex_in(const Value& value) {
  if (value.is_number()) return as_double(value);
  const auto* object = value.try_as<Complex>();
  return object != nullptr ? std::optional(object->value) : std::nullopt;
}

ComplexNumber to_complex(const Value& value) {
  if (value.is(Kind::kStr))
    throw MissingFeature<kValueError>("tensorsh leaves out complex() of text");
  if (const std::optional<ComplexNumber> number = complex_in(value)) return *number;
  // A tensor or a NumPy scalar may hold one.
  Value own = call_special(value, Symbol("__complex__"));
  if (const Value item = own.present() ? Value() : find_attribute(value, Symbol("item"));
      item.present())
    own = call(item, {});
  const std::optional<ComplexNumber> number = complex_in(own);
  return number ? *number : to_double(value);
}

ComplexNumber complex_product(ComplexNumber a, ComplexNumber b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// By Smith's method, as in CPython. std::complex divides in another way, so its last digit differs.
ComplexNumber complex_quotient(ComplexNumber a, ComplexNumber b) {
  if (b == 0.0) throw ZeroDivisionError("complex division by zero");
  if (std::fabs(b.real()) >= std::fabs(b.imag())) {
    const double ratio = b.imag() / b.real();
    return ComplexNumber(a.real() + a.imag() * ratio, a.imag() - a.real() * ratio) /
           (b.real() + b.imag() * ratio);
  }
  const double ratio = b.real() / b.imag();
  return ComplexNumber(a.real() * ratio + a.imag(), a.imag() * ratio - a.real()) /
         (b.real() * ratio + b.imag());
}

std::string part_text(double part) {
  std::string text = float_repr(part);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

std::string with_imaginary(const std::string& real, const std::string& imaginary) {
  return fmt::format("{}{}{}j", real, imaginary.starts_with('-') ? "" : "+", imaginary);
}

class ComplexType final : public Type {
 public:
  ComplexType() : Type("complex") {
    set_constructor("real=0, imag=", [](const Bound& args) {
      const ComplexNumber first = to_complex(args[0]);
      if (!args[1].present()) return make_complex(first);
      const ComplexNumber second = to_complex(args[1]);
      return make_complex({first.real() - second.imag(),
                           args[0].is_number() ? second.real() : first.imag() + second.real()});
    });
    add_methods({{"conjugate", "self",
                  [](const Bound& args) { return make_complex(std::conj(of(args[0]))); }}});
  }

  std::string repr(const Value& self) const override {
    const std::string real = part_text(of(self).real());
    const std::string imaginary = part_text(of(self).imag());
    return real == "0" ? imaginary + 'j' : '(' + with_imaginary(real, imaginary) + ')';
  }
  std::string format(const Value& self, std::string_view spec) const override {
    if (spec.empty()) return repr(self);
    const FormatSpec parsed = parse_format_spec(spec);
    if (parsed.width > 0 || parsed.sign != 0 || parsed.type == 0)
      throw MissingFeature<kValueError>(
          "tensorsh leaves out the format '{}' for a complex\nhelp: format .real and .imag", spec);
    return with_imaginary(format_number(Value::real(of(self).real()), parsed),
                          format_number(Value::real(of(self).imag()), parsed));
  }
  bool truthy(const Value& self) const override { return of(self) != 0.0; }
  uint64_t hash(const Value& self) const override {
    return interp::hash(Value::real(of(self).real())) +
           1000003 * interp::hash(Value::real(of(self).imag()));
  }

  Value unary(UnaryOp op, const Value& self) const override {
    if (op == UnaryOp::kInvert) return {};
    return op == UnaryOp::kMinus ? make_complex(-of(self)) : self;
  }
  Value absolute(const Value& self) const override { return Value::real(std::abs(of(self))); }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    const std::optional<ComplexNumber> a = complex_in(left);
    const std::optional<ComplexNumber> b = complex_in(right);
    if (!a || !b) return {};
    if (op == BinaryOp::kAdd) return make_complex(*a + *b);
    if (op == BinaryOp::kSubtract) return make_complex(*a - *b);
    if (op == BinaryOp::kMultiply) return make_complex(complex_product(*a, *b));
    if (op == BinaryOp::kDivide) return make_complex(complex_quotient(*a, *b));
    return op == BinaryOp::kPower ? complex_power(*a, *b) : Value();
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (!complex_in(left) || !complex_in(right)) return {};
    return equality_result(op, complex_in(left) == complex_in(right));
  }

  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "real") return Value::real(of(self).real());
    return name.text() == "imag" ? Value::real(of(self).imag()) : Value();
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"real", "imag"};
  }

 private:
  static ComplexNumber of(const Value& self) { return self.as<Complex>().value; }
};

}  // namespace

const Type& Complex::type() const { return complex_type(); }
const Type& complex_type() { return the_type<ComplexType>(); }

Value complex_power(ComplexNumber base, ComplexNumber exponent) {
  constexpr double kMostByProducts = 100;
  const double power = exponent.real();
  if (exponent.imag() == 0 && power == std::floor(power) && std::fabs(power) <= kMostByProducts) {
    ComplexNumber result = 1;
    for (auto bits = static_cast<int>(std::fabs(power)); bits != 0;
         bits >>= 1, base = complex_product(base, base)) {
      if ((bits & 1) != 0) result = complex_product(result, base);
    }
    return make_complex(power < 0 ? complex_quotient(1, result) : result);
  }
  if (base == 0.0)
    return make_complex(exponent.imag() != 0 || power < 0 ? complex_quotient(1, base) : base);
  const double length =
      std::pow(std::abs(base), power) / std::exp(std::arg(base) * exponent.imag());
  const double phase = std::arg(base) * power + exponent.imag() * std::log(std::abs(base));
  return make_complex({length * std::cos(phase), length * std::sin(phase)});
}

}  // namespace tsh::interp

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "interp/library/python/python.h"
#include "interp/values/errors.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"

namespace tsh::interp {
namespace {

// What an infinite result from finite arguments means.
enum class Infinity : uint8_t { kOverflow, kPole };

// C reports a failure as nan or infinity, where Python raises.
double checked(std::string_view name, double result, std::initializer_list<double> arguments,
               Infinity meaning) {
  const bool undefined =
      std::isnan(result) && std::ranges::none_of(arguments, [](double x) { return std::isnan(x); });
  const bool infinite = std::isinf(result) &&
                        std::ranges::all_of(arguments, [](double x) { return std::isfinite(x); });
  if (!undefined && !infinite) return result;
  std::string shown;
  for (const double argument : arguments)
    shown += (shown.empty() ? "" : ", ") + float_repr(argument);
  if (undefined || meaning == Infinity::kPole)
    throw ValueError("math.{}({}) is undefined", name, shown);
  throw OverflowError("math.{}({}) is too large for a float", name, shown);
}

struct UnaryFunction {
  std::string_view name;
  double (*apply)(double);
  Infinity meaning = Infinity::kOverflow;
};

constexpr auto kUnaryFunctions = std::to_array<UnaryFunction>({
    {"acos", ::acos},
    {"acosh", ::acosh},
    {"asin", ::asin},
    {"asinh", ::asinh},
    {"atan", ::atan},
    {"atanh", ::atanh, Infinity::kPole},
    {"cbrt", ::cbrt},
    {"cos", ::cos},
    {"cosh", ::cosh},
    {"degrees", [](double x) { return x * (180 / std::numbers::pi); }},
    {"erf", ::erf},
    {"erfc", ::erfc},
    {"exp", ::exp},
    {"exp2", ::exp2},
    {"expm1", ::expm1},
    {"fabs", ::fabs},
    {"gamma", [](double x) { return x == 0 ? std::nan("") : std::tgamma(x); }},
    {"lgamma", ::lgamma, Infinity::kPole},
    {"log10", ::log10, Infinity::kPole},
    {"log1p", ::log1p, Infinity::kPole},
    {"log2", ::log2, Infinity::kPole},
    {"radians", [](double x) { return x * (std::numbers::pi / 180); }},
    {"sin", ::sin},
    {"sinh", ::sinh},
    {"sqrt", ::sqrt},
    {"tan", ::tan},
    {"tanh", ::tanh},
    {"ulp",
     [](double x) {
       return std::isinf(x) ? std::fabs(x) : std::nextafter(std::fabs(x), HUGE_VAL) - std::fabs(x);
     }},
});

struct BinaryFunction {
  std::string_view name;
  double (*apply)(double, double);
};

constexpr auto kBinaryFunctions = std::to_array<BinaryFunction>({
    {"atan2", ::atan2},
    {"copysign", ::copysign},
    {"fmod", ::fmod},
    {"nextafter", ::nextafter},
    {"pow", ::pow},
    {"remainder", ::remainder},
});

Value log(const Bound& args) {
  const auto natural = [](const Value& value) {
    const double x = to_double(value);
    return Value::real(checked("log", std::log(x), {x}, Infinity::kPole));
  };
  Value result = natural(args[0]);
  return args[1].present() ? arithmetic(BinaryOp::kDivide, result, natural(args[1])) : result;
}

template <double (*round_off)(double)>
Value to_whole(const Bound& args) {
  const Value number = to_number(args[0]);
  return Value::integer(number.is_integral()
                            ? number.as_int()
                            : truncate_to_int(Value::real(round_off(number.as_float()))));
}

Value is_close(const Bound& args) {
  const double a = to_double(args[0]);
  const double b = to_double(args[1]);
  const double relative = to_double(args[2]);
  const double absolute = to_double(args[3]);
  if (relative < 0 || absolute < 0) {
    throw ValueError("tolerances must not be negative, but rel_tol is {} and abs_tol is {}",
                     relative, absolute);
  }
  if (std::isinf(a) || std::isinf(b)) return Value::boolean(a == b);
  return Value::boolean(std::fabs(a - b) <=
                        std::max(relative * std::max(std::fabs(a), std::fabs(b)), absolute));
}

Value frexp(const Bound& args) {
  int exponent = 0;
  const double fraction = std::frexp(to_double(args[0]), &exponent);
  return make_tuple({Value::real(fraction), Value::integer(exponent)});
}

Value ldexp(const Bound& args) {
  const double x = to_double(args[0]);
  const int64_t exponent = to_index(args[1]);
  return Value::real(checked("ldexp", std::scalbln(x, exponent), {x, static_cast<double>(exponent)},
                             Infinity::kOverflow));
}

Value modf(const Bound& args) {
  double whole = 0;
  const double fraction = std::modf(to_double(args[0]), &whole);
  return make_tuple({Value::real(fraction), Value::real(whole)});
}

// The wider type makes the rounding of all but the last step negligible.
double norm(std::span<const Value> coordinates) {
  long double length = 0;
  for (const Value& coordinate : coordinates) length = std::hypot(length, to_double(coordinate));
  return static_cast<double>(length);
}

Value distance(const Bound& args) {
  std::vector<Value> offsets = collect(args[0]);
  const std::vector<Value> other = collect(args[1]);
  if (offsets.size() != other.size()) {
    throw ValueError("the points have {} and {} coordinates", offsets.size(), other.size());
  }
  for (size_t i = 0; i < other.size(); ++i)
    offsets[i] = Value::real(to_double(offsets[i]) - to_double(other[i]));
  return Value::real(norm(offsets));
}

// Shewchuk's summation: the exact total is kept as floats of rising size whose bits do not overlap.
class ExactSum {
 public:
  void add(double term) {
    size_t kept = 0;
    for (const double part : parts_) {
      const auto [sum, error] = two_sum(term, part);
      if (error != 0) parts_[kept++] = error;
      term = sum;
    }
    if (!std::isfinite(term))
      throw OverflowError("math.fsum() reached a total too large for a float");
    parts_.resize(kept);
    if (term != 0) parts_.push_back(term);
  }

  double total() const {
    double high = 0;
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
      const auto [sum, error] = two_sum(high, *part);
      high = sum;
      if (error == 0) continue;
      // As in CPython's math_fsum: a tie rounds away if the next part has the sign of the error.
      const bool same_sign = part + 1 != parts_.rend() && (part[1] < 0) == (error < 0);
      return same_sign && (sum + 2 * error) - sum == 2 * error ? sum + 2 * error : sum;
    }
    return high;
  }

 private:
  // The rounded sum, and exactly what the rounding lost.
  static std::pair<double, double> two_sum(double a, double b) {
    const double sum = a + b;
    return {sum, std::fabs(a) >= std::fabs(b) ? b - (sum - a) : a - (sum - b)};
  }

  std::vector<double> parts_;
};

Value fsum(const Bound& args) {
  ExactSum finite;
  double infinite = 0;
  bool has_nan = false;
  for (const Value& item : Each(args[0])) {
    const double term = to_double(item);
    if (std::isfinite(term)) {
      finite.add(term);
    } else if (std::isinf(term)) {
      infinite = checked("fsum", infinite + term, {infinite, term}, Infinity::kOverflow);
    } else {
      has_nan = true;
    }
  }
  if (has_nan) return Value::real(std::nan(""));
  return Value::real(infinite != 0 ? infinite : finite.total());
}

Value product(const Bound& args) {
  Value total = args[1];
  for (const Value& item : Each(args[0])) total = binary(BinaryOp::kMultiply, total, item);
  return total;
}

uint64_t natural_number(const Value& value) {
  const int64_t number = to_index(value);
  if (number < 0) throw ValueError("expected an int that is not negative, but got {}", number);
  return number;
}

uint64_t fitting(std::string_view name, __uint128_t value) {
  if (value > static_cast<uint64_t>(std::numeric_limits<int64_t>::max()))
    refuse_wide_int(fmt::format("the result of math.{}()", name));
  return static_cast<uint64_t>(value);
}

Value to_int(uint64_t value) { return Value::integer(with_sign(false, value)); }

Value gcd(const Bound& args) {
  uint64_t divisor = 0;
  for (const Value& item : args.rest.positional)
    divisor = std::gcd(divisor, magnitude(to_index(item)));
  return to_int(divisor);
}

Value lcm(const Bound& args) {
  uint64_t multiple = 1;
  for (const Value& item : args.rest.positional) {
    const uint64_t size = magnitude(to_index(item));
    multiple =
        size == 0 ? 0 : fitting("lcm", __uint128_t{multiple} / std::gcd(multiple, size) * size);
  }
  return to_int(multiple);
}

Value isqrt(const Bound& args) {
  const uint64_t square = natural_number(args[0]);
  auto root = static_cast<uint64_t>(std::sqrt(static_cast<double>(square)));
  while (root * root > square) --root;  // The float may have been rounded up.
  return to_int(root);
}

// Each factor but the last at least doubles the result, so these loops are short.
uint64_t falling_product(std::string_view name, uint64_t n, uint64_t k) {
  if (k > n) return 0;
  uint64_t result = 1;
  for (uint64_t i = 0; i < k; ++i) result = fitting(name, __uint128_t{result} * (n - i));
  return result;
}

Value factorial(const Bound& args) {
  const uint64_t n = natural_number(args[0]);
  return to_int(falling_product("factorial", n, n));
}

Value permutations(const Bound& args) {
  const uint64_t n = natural_number(args[0]);
  return to_int(falling_product("perm", n, args[1].is_none() ? n : natural_number(args[1])));
}

Value combinations(const Bound& args) {
  const uint64_t n = natural_number(args[0]);
  const uint64_t k = natural_number(args[1]);
  if (k > n) return Value::integer(0);
  uint64_t result = 1;
  for (uint64_t i = 0; i < std::min(k, n - k); ++i)
    result = fitting("comb", __uint128_t{result} * (n - i) / (i + 1));
  return to_int(result);
}

}  // namespace

Ref<Module> make_math_module() {
  Ref<Module> math = make_ref<Module>("math");
  math->define("pi", Value::real(std::numbers::pi));
  math->define("tau", Value::real(2 * std::numbers::pi));
  math->define("e", Value::real(std::numbers::e));
  math->define("inf", Value::real(std::numeric_limits<double>::infinity()));
  math->define("nan", Value::real(std::numeric_limits<double>::quiet_NaN()));

  for (const UnaryFunction& function : kUnaryFunctions) {
    math->define(
        function.name, make_native(function.name, "x, /", [&function](const Bound& args) {
          const double x = to_double(args[0]);
          return Value::real(checked(function.name, function.apply(x), {x}, function.meaning));
        }));
  }
  for (const BinaryFunction& function : kBinaryFunctions) {
    math->define(function.name,
                 make_native(function.name, "x, y, /", [&function](const Bound& args) {
                   const double x = to_double(args[0]);
                   const double y = to_double(args[1]);
                   // The only pole of these functions is pow(0, negative).
                   return Value::real(checked(function.name, function.apply(x, y), {x, y},
                                              x == 0 ? Infinity::kPole : Infinity::kOverflow));
                 }));
  }
  math->define_functions({
      {"log", "x, base=, /", log},
      {"floor", "x, /", to_whole<::floor>},
      {"ceil", "x, /", to_whole<::ceil>},
      {"trunc", "x, /", to_whole<::trunc>},
      {"isclose", "a, b, *, rel_tol=1e-09, abs_tol=0.0", is_close},
      {"frexp", "x, /", frexp},
      {"ldexp", "x, i, /", ldexp},
      {"modf", "x, /", modf},
      {"dist", "p, q, /", distance},
      {"fsum", "iterable, /", fsum},
      {"prod", "iterable, /, *, start=1", product},
      {"gcd", "*integers", gcd},
      {"lcm", "*integers", lcm},
      {"isqrt", "n, /", isqrt},
      {"factorial", "n, /", factorial},
      {"perm", "n, k=None, /", permutations},
      {"comb", "n, k, /", combinations},
      {"hypot", "*coordinates",
       [](const Bound& args) { return Value::real(norm(args.rest.positional)); }},
      {"isnan", "x, /",
       [](const Bound& args) { return Value::boolean(std::isnan(to_double(args[0]))); }},
      {"isinf", "x, /",
       [](const Bound& args) { return Value::boolean(std::isinf(to_double(args[0]))); }},
      {"isfinite", "x, /",
       [](const Bound& args) { return Value::boolean(std::isfinite(to_double(args[0]))); }},
  });
  leave_out(*math, "fma sumprod");
  return math;
}

}  // namespace tsh::interp

// The pointwise functions beyond the core of pointwise.cpp, whose family they continue.

#include "interp/library/torch/op_table.h"
#include "interp/library/torch/tuples.h"
#include "runtime/ops/elementary.h"
#include "runtime/ops/number_parts.h"
#include "runtime/ops/pointwise.h"

namespace tsh::interp {
namespace {

namespace k = kernels;
using enum OpKind;

constexpr Forms kWithOut = kBoth | kOut;
constexpr Forms kWithInPlace = kWithOut | kInPlace;
constexpr Forms kEveryForm = kWithInPlace | kFunctionInPlace;
constexpr std::string_view kUnary = "input";
constexpr std::string_view kBinary = "input, other";

Value mantissa_and_exponent(const Tensor& x, DestinationPair into) {
  const ValuesAndIndices parts = tsh::frexp(x, into);
  return make_named_pair(parts.is_out ? "frexp_out" : "frexp", {"mantissa", "exponent"},
                         to_value(parts.values), to_value(parts.indices));
}

void declare_angles(OpTable& table) {
  table.add(tsh::unary<k::Asin>, {"asin arcsin", kUnary, kComputes, kEveryForm,
                                  "The inverse of sin.", "tensor([0, 1]).asin()"});
  table.add(tsh::unary<k::Acos>, {"acos arccos", kUnary, kComputes, kEveryForm,
                                  "The inverse of cos.", "tensor([0, 1]).acos()"});
  table.add(tsh::atan, {"atan arctan", kUnary, kComputes, kEveryForm, "The inverse of tan.",
                        "tensor([0, 1]).atan()"});
  table.add(
      tsh::binary<k::Atan2, Tensor, Tensor>,
      {"atan2 arctan2", kBinary, kComputes, kWithInPlace,
       "The angle of the point with x = other and y = input.", "atan2(ones(2), tensor([1, -1]))"});
  table.add(tsh::hypot, {"hypot", kBinary, kComputes, kWithInPlace,
                         "The root of the sum of their squares, without overflow on the way.",
                         "hypot(tensor(3.0), tensor(4.0))"});
  table.add(tsh::unary<k::Sinh>,
            {"sinh", kUnary, kComputes, kEveryForm, "The hyperbolic sine.", "arange(3).sinh()"});
  table.add(tsh::unary<k::Cosh>,
            {"cosh", kUnary, kComputes, kEveryForm, "The hyperbolic cosine.", "arange(3).cosh()"});
  table.add(tsh::asinh, {"asinh arcsinh", kUnary, kComputes, kEveryForm, "The inverse of sinh.",
                         "arange(3).asinh()"});
  table.add(tsh::acosh, {"acosh arccosh", kUnary, kComputes, kEveryForm, "The inverse of cosh.",
                         "arange(1, 3).acosh()"});
  table.add(tsh::atanh, {"atanh arctanh", kUnary, kComputes, kEveryForm, "The inverse of tanh.",
                         "tensor([0, 0.5]).atanh()"});
  table.add(sinc, {"sinc", kUnary, kComputes, kEveryForm,
                   "sin(pi * input) / (pi * input), and 1 at 0.", "tensor([0, 0.5]).sinc()"});
  table.add(deg2rad, {"deg2rad", kUnary, kComputes, kEveryForm, "Degrees as radians.",
                      "tensor([90, 180]).deg2rad()"});
  table.add(rad2deg, {"rad2deg", kUnary, kComputes, kEveryForm, "Radians as degrees.",
                      "tensor([pi, 1]).rad2deg()"});
}

void declare_powers_and_logarithms(OpTable& table) {
  table.add(tsh::exp2, {"exp2", kUnary, kComputes, kEveryForm, "2 to the power of input.",
                        "arange(4).exp2()"});
  table.add(float_power, {"float_power", "input|self, exponent", kComputes, kWithInPlace,
                          "pow in float64.", "arange(1, 3).float_power(-1)"});
  table.add(tsh::unary<k::Log2>, {"log2", kUnary, kComputes, kEveryForm, "The logarithm to base 2.",
                                  "tensor([1, 8]).log2()"});
  table.add(tsh::unary<k::Log10>, {"log10", kUnary, kComputes, kEveryForm,
                                   "The logarithm to base 10.", "tensor([1, 100]).log10()"});
  table.add(logit, {"logit", "input, eps=None", kComputes, kEveryForm,
                    "The inverse of sigmoid, of input clamped to [eps, 1 - eps].",
                    "tensor([0, 0.5]).logit(0.01)"});
  table.add(logaddexp, {"logaddexp", kBinary, kComputes, kWithOut,
                        "log(exp(input) + exp(other)), without its overflow.",
                        "logaddexp(tensor(999.0), tensor(999.0))"});
  table.add(logaddexp2, {"logaddexp2", kBinary, kComputes, kWithOut,
                         "The same as logaddexp, to base 2.", "logaddexp2(ones(2), arange(2))"});
  table.add(xlogy, {"xlogy", "input|self, other", kComputes, kEveryForm,
                    "input * log(other), and 0 where input is 0.", "xlogy(arange(3), arange(3))"});
  table.add(tsh::unary<k::Lgamma>,
            {"lgamma", kUnary, kComputes, kWithInPlace,
             "The logarithm of the gamma function's magnitude.", "arange(1, 5).lgamma()"});
  table.add(tsh::unary<k::Erfc>, {"erfc", kUnary, kComputes, kEveryForm,
                                  "1 - erf(input), accurate for large input.", "arange(5).erfc()"});
}

void declare_number_parts(OpTable& table) {
  table.add(positive, {"positive", kUnary, kView, kBoth, "+input, which is the input itself.",
                       "arange(3).positive()"});
  table.add(sgn, {"sgn", kUnary, kComputes, kWithInPlace, "The same as sign, for real numbers.",
                  "arange(-1, 2).sgn()"});
  table.add(tsh::signbit,
            {"signbit", kUnary, kComputes, kWithOut,
             "Whether the sign bit is set, as it is in -0.0.", "tensor([0.0, -0.0]).signbit()"});
  table.add(tsh::copysign,
            {"copysign", kBinary, kComputes, kWithInPlace,
             "The magnitude of input with the sign of other.", "arange(3).copysign(-1)"});
  table.add(heaviside,
            {"heaviside", "input, values", kComputes, kWithInPlace,
             "1 above 0, values at 0, and else 0.", "heaviside(arange(-1.0, 2), tensor(0.5))"});
  table.add(frac, {"frac", kUnary, kComputes, kEveryForm, "input - trunc(input).",
                   "tensor([-1.5, 1.25]).frac()"});
  table.add(tsh::ldexp, {"ldexp", kBinary, kComputes, kEveryForm, "input * 2 ** other.",
                         "ldexp(ones(3), arange(3))"});
  table.add(mantissa_and_exponent, {"frexp", kUnary, kComputes, kWithOut,
                                    "The mantissa and the exponent from which ldexp makes input.",
                                    "tensor([1.0, 6.0]).frexp()"});
  table.add(tsh::nextafter,
            {"nextafter", kBinary, kComputes, kWithInPlace,
             "The next float from input towards other.", "nextafter(ones(1), zeros(1)) - 1"});
  table.add(tsh::binary<k::Gcd, Tensor, Tensor>,
            {"gcd", kBinary, kComputes, kEveryForm, "The greatest common divisor.",
             "gcd(arange(7), tensor(6))"});
  table.add(lcm, {"lcm", kBinary, kComputes, kEveryForm, "The least common multiple.",
                  "lcm(arange(7), tensor(6))"});
  table.add(isposinf, {"isposinf", kUnary, kComputes, kWithOut, "Which elements are inf.",
                       "tensor([inf, -inf]).isposinf()"});
  table.add(isneginf, {"isneginf", kUnary, kComputes, kWithOut, "Which elements are -inf.",
                       "tensor([inf, -inf]).isneginf()"});
  table.add(nan_to_num,
            {"nan_to_num", "input, nan=None, posinf=None, neginf=None", kComputes, kEveryForm,
             "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.",
             "tensor([nan, inf]).nan_to_num()"});
  table.add(tsh::fmax, {"fmax", kBinary, kComputes, kWithOut,
                        "The greater of each pair. NaN loses.", "fmax(tensor([nan, 2]), ones(2))"});
  table.add(tsh::fmin, {"fmin", kBinary, kComputes, kWithOut, "The lesser of each pair. NaN loses.",
                        "fmin(tensor([nan, 0]), ones(2))"});
}

}  // namespace

void declare_numeric_ops(OpTable& table) {
  declare_angles(table);
  declare_powers_and_logarithms(table);
  declare_number_parts(table);
}

}  // namespace tsh::interp

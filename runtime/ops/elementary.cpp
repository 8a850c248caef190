#include "runtime/ops/elementary.h"

#include <limits>
#include <numbers>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/formula.h"
#include "runtime/ops/pointwise_rules.h"

namespace tsh {
namespace {

namespace k = kernels;
using std::numbers::ln2;
using std::numbers::pi;

constexpr OpInfo kAtan =
    formula_op("atan", "AtanBackward0", OutDtype::kCastable, IfSparse::kLeftOut);
constexpr OpInfo kDeg2Rad =
    formula_op("deg2rad", "Deg2RadBackward0", OutDtype::kCastable, IfSparse::kLeftOut);
constexpr OpInfo kRad2Deg =
    formula_op("rad2deg", "Rad2DegBackward0", OutDtype::kCastable, IfSparse::kLeftOut);
constexpr OpInfo kSinc = formula_op("sinc", "SincBackward0");
constexpr OpInfo kExp2 = formula_op("exp2", "Exp2Backward0");
constexpr OpInfo kLogit = formula_op("logit", "LogitBackward0");
constexpr OpInfo kLogAddExp = formula_op("logaddexp", "LogaddexpBackward0");
constexpr OpInfo kLogAddExp2 = formula_op("logaddexp2", "Logaddexp2Backward0");
constexpr OpInfo kXLogY = formula_op("xlogy", "XlogyBackward0");

// In place, PyTorch records another node for these, whose backward raises.
template <typename F>
Tensor inverse_hyperbolic(std::string_view node_in_place, const Tensor& input,
                          const Destination& into) {
  if (!into.is_in_place()) return unary<F>(input, into);
  const OpInfo& info = kPointwiseOps[kFunctor<F>].info;
  OpScope op(info.with_backward(node_in_place), {&input}, into);
  op.derive(0, {}, [name = info.name](const Backward& /*b*/) -> Tensor {
    throw NotImplementedError("PyTorch has no derivative for {0}_\nhelp: use x = x.{0}()", name);
  });
  return op.finish(unary<F>(input, into));
}

Tensor convert_angle(const OpInfo& info, double factor, const Tensor& input,
                     const Destination& into) {
  OpScope op(info, {&input}, into);
  op.derive(0, {}, [=](const Backward& b) { return b.grad * factor; });
  if (!into.is_fresh()) return op.finish(binary<k::Multiply>(input, factor, into));
  return store_formula(
      op, input, float_dtype_for({input}), [=](const Tensor& x) { return x * factor; },
      ResultStrides::kLikeInput);
}

// `log_base` is the natural logarithm of the base.
Tensor add_in_logs(const OpInfo& info, double log_base, const Tensor& input, const Tensor& other,
                   const Destination& into) {
  OpScope op(info, {&input, &other}, into);
  op.check_in_order({&other, &input});
  const auto share = [=](const Backward& b) {
    return b.grad / (1 + unary<k::Exp>((b[1] - b[0]) * log_base));
  };
  op.derive(0, {input, other}, share);
  op.derive(1, {other, input}, share);
  return store_formula(op, input, other, dtype_among(kFloats, {input, other}),
                       [=](const Tensor& a, const Tensor& b) {
                         // Two equal infinities have no difference.
                         const Tensor gap = where(eq(a, b), 0, unary<k::Abs>(a - b));
                         return binary<k::Maximum>(a, b) +
                                unary<k::Log1p>(unary<k::Exp>(gap * -log_base)) / log_base;
                       });
}

Tensor times_log(const Tensor& x, const Tensor& y) {
  return where(both(eq(x, 0), eq(y, y)), 0, x * unary<k::Log>(y));
}

}  // namespace

Tensor atan(const Tensor& input, Destination into) {
  OpScope op(kAtan, {&input}, into);
  op.derive(0, {input}, [](const Backward& b) { return b.grad / (b[0] * b[0] + 1); });
  return store_formula(op, input, float_dtype_for({input}),
                       [](const Tensor& x) { return binary<k::Atan2>(x, 1); });
}

Tensor asinh(const Tensor& input, Destination into) {
  return inverse_hyperbolic<k::Asinh>("AsinhBackward1", input, into);
}

Tensor acosh(const Tensor& input, Destination into) {
  return inverse_hyperbolic<k::Acosh>("AcoshBackward1", input, into);
}

Tensor atanh(const Tensor& input, Destination into) {
  return inverse_hyperbolic<k::Atanh>("AtanhBackward1", input, into);
}

Tensor sinc(const Tensor& input, Destination into) {
  OpScope op(kSinc, {&input}, into);
  op.derive(0, {input}, [](const Backward& b) {
    const Tensor angle = b[0] * pi;
    const Tensor scale = angle * b[0];
    return where(eq(scale, 0), 0,
                 b.grad * ((angle * unary<k::Cos>(angle) - unary<k::Sin>(angle)) / scale));
  });
  return store_formula(op, input, float_dtype_for({input}), [](const Tensor& x) {
    const Tensor angle = x * pi;
    return where(eq(x, 0), 1, unary<k::Sin>(angle) / angle);
  });
}

Tensor hypot(const Tensor& input, const Tensor& other, Destination into) {
  dtype_among(kFloats, {input, other});  // Unlike other functions of floats, it takes no integers.
  return binary<k::Hypot>(input, other, into);
}

Tensor deg2rad(const Tensor& input, Destination into) {
  return convert_angle(kDeg2Rad, pi / 180, input, into);
}

Tensor rad2deg(const Tensor& input, Destination into) {
  return convert_angle(kRad2Deg, 180 / pi, input, into);
}

Tensor exp2(const Tensor& input, Destination into) {
  OpScope op(kExp2, {&input}, into);
  op.derive(0, {kResult}, [](const Backward& b) { return b.grad * b[0] * ln2; });
  return store_formula(op, input, float_dtype_for({input}),
                       [](const Tensor& x) { return binary<k::Power>(2, x); });
}

Tensor float_power(const Operand& input, const Operand& exponent, Destination into) {
  if (!into.is_fresh() && into.tensor().dtype() != Dtype::kFloat64) {
    throw RuntimeError(
        "the result of {} is float64, which cannot be stored in a tensor of {}\nhelp: use pow, or "
        "convert that tensor with .double()",
        context.operation.name, name_of(into.tensor().dtype()));
  }
  const auto in_double = [](const Operand& operand) {
    return operand.is_tensor() ? Operand(as_dtype(operand.tensor(), Dtype::kFloat64))
                               : Operand(operand.number().to_double());
  };
  return pow(in_double(input), in_double(exponent), into);
}

Tensor logit(const Tensor& input, std::optional<double> eps, Destination into) {
  OpScope op(kLogit, {&input}, into);
  const bool clamps = eps >= 0;
  const double low = clamps ? eps.value_or(0) : 0;
  op.derive(0, {input}, [=](const Backward& b) {
    return where(either(lt(b[0], low), lt(1 - low, b[0])),
                 clamps ? 0 : std::numeric_limits<double>::quiet_NaN(),
                 b.grad / unary<k::Abs>(b[0] * (1 - b[0])));
  });
  return store_formula(op, input, float_dtype_for({input}), [=](const Tensor& x) {
    // Not clamp, which lets the upper bound win where the two cross.
    const Tensor p = clamps ? where(lt(x, low), low, where(lt(1 - low, x), 1 - low, x)) : x;
    return unary<k::Log>(p / (1 - p));
  });
}

Tensor logaddexp(const Tensor& input, const Tensor& other, Destination into) {
  return add_in_logs(kLogAddExp, 1, input, other, into);
}

Tensor logaddexp2(const Tensor& input, const Tensor& other, Destination into) {
  return add_in_logs(kLogAddExp2, ln2, input, other, into);
}

Tensor xlogy(const Operand& input, const Operand& other, Destination into) {
  if (!input.is_tensor() && !other.is_tensor())
    throw TypeError("xlogy needs a tensor on one side\nhelp: wrap a number in tensor(…)");
  OpScope op(kXLogY, {tensor_in(input), tensor_in(other)}, into);
  if (!input.is_tensor()) op.rename("XlogyBackward1");
  if (!other.is_tensor()) op.rename("XlogyBackward2");
  op.check_in_order({tensor_in(other), tensor_in(input)});
  op.derive(0, {input, other}, [](const Backward& b) {
    // PyTorch counts a NaN that is a Python number among those without a logarithm.
    const Operand& y = b.saved[1];
    const Tensor lacks_log = y.is_tensor() ? le(y, 0) : unary<k::LogicalNot>(lt(0, y));
    return where(both(eq(b[0], 0), lacks_log), 0, xlogy(b.grad, y));
  });
  op.derive(1, {input, other}, [](const Backward& b) { return b.grad * b.saved[0] / b[1]; });
  return store_formula(op, input, other, float_dtype_for({input, other}), times_log);
}

// A negative x is reflected to 1 - x. Then digamma(x) = digamma(x + 1) - 1 / x moves it up to where
// the asymptotic series in the Bernoulli numbers has all its digits.
Tensor digamma(const Tensor& input) {
  constexpr int kShift = 10;
  constexpr std::array kSeries = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                  1.0 / 252, -1.0 / 120,     1.0 / 12};
  const autograd::Pause pause;
  const Tensor x = as_dtype(input, Dtype::kFloat64);
  const Tensor reflected = where(lt(x, 0), 1 - x, x);
  const Tensor far = reflected + kShift;
  const Tensor inverse_square = pow(far, -2);
  Operand tail = 0;
  for (const double coefficient : kSeries) tail = (tail + coefficient) * inverse_square;
  Tensor result = unary<k::Log>(far) - 0.5 / far - tail;
  for (int step = 0; step < kShift; ++step)
    result = result - 1 / (step == 0 ? reflected : reflected + step);
  const Tensor fraction = x - unary<k::Trunc>(x);
  const Tensor reflection = where(eq(fraction, 0), std::numeric_limits<double>::quiet_NaN(),
                                  pi / unary<k::Tan>(pi * fraction));
  return where(lt(x, 0), result - reflection, result);
}

}  // namespace tsh

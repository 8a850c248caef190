#include "runtime/ops/number_parts.h"

#include <limits>
#include <numbers>

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/formula.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/reshape.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr double kPositiveInfinity = std::numeric_limits<double>::infinity();

constexpr OpInfo kSgn = formula_op("sgn", "SgnBackward0", OutDtype::kSame, IfSparse::kLeftOut);
constexpr OpInfo kFrac = formula_op("frac", "FracBackward0", OutDtype::kSame, IfSparse::kLeftOut);
constexpr OpInfo kNanToNum =
    formula_op("nan_to_num", "NanToNumBackward0", OutDtype::kSame, IfSparse::kLeftOut);
constexpr OpInfo kCopySign = formula_op("copysign", "CopysignBackward0");
constexpr OpInfo kHeaviside = formula_op("heaviside", "", OutDtype::kSame);
constexpr OpInfo kLdexp = formula_op("ldexp", "LdexpBackward0");
constexpr OpInfo kFrexp = formula_op("frexp", "FrexpBackward0", OutDtype::kSame);
constexpr OpInfo kNextAfter = formula_op("nextafter", "NextafterBackward0");
constexpr OpInfo kLcm = formula_op("lcm", "");
constexpr OpInfo kFmax = formula_op("fmax", "FmaxBackward0");
constexpr OpInfo kFmin = formula_op("fmin", "FminBackward0");

// The same bytes as signed integers, which are negative where the sign bit is set.
Tensor float_bits(const Tensor& floats) {
  return view_as_dtype(resolve_signs(floats), dtype_of_width(floats.element_size()));
}

Tensor has_sign_bit(const Tensor& x) { return lt(is_floating(x.dtype()) ? float_bits(x) : x, 0); }

Tensor test_by_formula(std::string_view name, const Tensor& input, const Destination& into,
                       Tensor (*test)(const Tensor&)) {
  OpInfo info = formula_op(name, "", OutDtype::kSame, IfSparse::kLeftOut);
  info.gradient = Gradient::kNone;
  OpScope op(info, {&input}, into);
  return store_formula(op, input, input.dtype(), test);
}

// For ldexp. PyTorch's base is a number beside float32 and integers, and else a tensor, which shows
// in the dtype and the strides.
Tensor powers_of_two(const Tensor& exponent, Dtype beside) {
  if (beside == Dtype::kFloat32 || !is_floating(beside)) return pow(2.0, exponent);
  return pow(full({}, 2, {beside, Device::kCpu}), exponent);
}

// `loses(a, b)` is true where b is chosen, and false for a NaN. A tie shares the gradient.
Tensor choose_number(const OpInfo& info, Tensor (*loses)(const Tensor&, const Tensor&),
                     const Tensor& input, const Tensor& other, const Destination& into) {
  OpScope op(info, {&input, &other}, into);
  op.check_in_order({&other, &input});
  const auto share = [=](const Backward& b) {
    return where(loses(b[0], b[1]), 0, where(eq(b[0], b[1]), b.grad / 2, b.grad));
  };
  op.derive(0, {input, other}, share);
  op.derive(1, {other, input}, share);
  return store_formula(op, input, other, dtype_among(kAllDtypes, {input, other}),
                       [=](const Tensor& a, const Tensor& b) {
                         return where(either(loses(a, b), unary<k::IsNan>(a)), b, a);
                       });
}

}  // namespace

Tensor positive(const Tensor& input) {
  if (input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool, "convert with .int()");
  return input;
}

Tensor sgn(const Tensor& input, Destination into) {
  OpScope op(kSgn, {&input}, into);
  op.derive(0, {only_checked(input), only_checked(kResult)}, autograd::Derivative());
  return op.finish(unary<k::Sign>(input, into));
}

Tensor signbit(const Tensor& input, Destination into) {
  return test_by_formula("signbit", input, into, has_sign_bit);
}

Tensor copysign(const Tensor& input, const Operand& other, Destination into) {
  OpScope op(kCopySign, {&input, tensor_in(other)}, into);
  if (!other.is_tensor()) op.rename("CopysignBackward1");
  op.derive(0, {input, kResult},
            [](const Backward& b) { return b.grad * where(eq(b[0], 0), 0, b[1] / b[0]); });
  op.derive(1, {only_checked(kResult)}, autograd::Derivative());
  return store_formula(op, input, other, float_dtype_for({input, other}),
                       [](const Tensor& a, const Tensor& b) {
                         const Tensor magnitude = unary<k::Abs>(a);
                         return where(has_sign_bit(b), -magnitude, magnitude);
                       });
}

Tensor heaviside(const Tensor& input, const Tensor& values, Destination into) {
  OpScope op(kHeaviside, {&input, &values}, into);
  require_same_dtype(input, values, "values");
  return store_formula(op, input, values, input.dtype(), [](const Tensor& a, const Tensor& b) {
    return where(eq(a, 0), b, lt(0, a));
  });
}

Tensor frac(const Tensor& input, Destination into) {
  OpScope op(kFrac, {&input}, into);
  op.derive(0, {}, pass_through);
  return store_formula(op, input, dtype_among(kFloats, {input}),
                       [](const Tensor& x) { return x - unary<k::Trunc>(x); });
}

Tensor ldexp(const Tensor& input, const Tensor& exponent, Destination into) {
  OpScope op(kLdexp, {&input, &exponent}, into);
  op.derive(0, {exponent, only_checked(kResult)},
            [](const Backward& b) { return b.grad * pow(2.0, b[0]); });
  op.derive(1, {kResult}, [](const Backward& b) { return b.grad * b[0] * std::numbers::ln2; });
  if (is_floating(exponent.dtype()) || !is_floating(input.dtype()))
    return op.finish(binary<k::Multiply>(input, powers_of_two(exponent, input.dtype()), into));
  if (exponent.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool, "convert with .int()");
  // A whole exponent is applied in thirds, as its power may overflow where the result does not.
  // Beyond this bound every float64 but 0 overflows or underflows.
  constexpr int kBound = 2100;
  const Tensor whole = clamp(as_dtype(exponent, Dtype::kFloat64), -kBound, kBound);
  const Tensor third = unary<k::Trunc>(whole / 3);
  const Tensor step = pow(2.0, third);
  const Tensor values =
      as_dtype(input, Dtype::kFloat64) * step * step * pow(2.0, whole - 2 * third);
  const Layout layout =
      layout_following(values.sizes(), std::array{&input.layout(), &exponent.layout()});
  return op.store(as_dtype(values, input.dtype()), {layout, input.dtype(), values.device()},
                  op.write());
}

ValuesAndIndices frexp(const Tensor& input, DestinationPair into) {
  OpScope op(kFrexp, {&input}, into.values);
  if (!is_floating(input.dtype())) refuse_dtype(input.dtype(), "use .float()", kRuntimeError);
  // The exponent is read from the bits of a float64, after scaling any subnormal one out of that
  // range.
  const Tensor magnitude = unary<k::Abs>(as_dtype(input, Dtype::kFloat64));
  const Tensor lift = where(lt(magnitude, 1), 64, 0);
  const Tensor biased = binary<k::ShiftRight>(float_bits(ldexp(magnitude, lift)), 52);
  const Tensor has_exponent = both(unary<k::IsFinite>(magnitude), lt(0, magnitude));
  const Layout layout = layout_like(input.layout());
  const Tensor exponent = copy_as(where(has_exponent, biased - 1022 - lift, 0), layout,
                                  Dtype::kInt32, StepKind::kComputed);
  op.derive(0, {exponent}, [](const Backward& b) { return b.grad / pow(2.0, b[0]); });
  return store_pair(op,
                    copy_as(ldexp(input, -exponent), layout, input.dtype(), StepKind::kComputed),
                    exponent, into.indices);
}

Tensor nextafter(const Tensor& input, const Tensor& other, Destination into) {
  OpScope op(kNextAfter, {&input, &other}, into);
  op.check_in_order({&other, &input});
  op.derive(0, {input, other}, [](const Backward& b) { return where(eq(b[0], b[1]), 0, b.grad); });
  const Dtype dtype = dtype_among(kFloats, {input, other});
  return store_formula(op, input, other, dtype, [=](const Tensor& a, const Tensor& b) {
    // The bits of floats of one sign count up with the magnitude. A zero leaves on the side of b.
    const Tensor start = as_dtype(where(eq(a, 0), copysign(a, b), a), dtype);
    const Tensor grows = eq(lt(b, a), has_sign_bit(start));
    const Tensor bits = float_bits(start);
    const Tensor next = view_as_dtype(where(grows, bits + 1, bits - 1), dtype);
    return where(either(lt(a, b), lt(b, a)), as_dtype(next, a.dtype()), where(eq(a, a), b, a));
  });
}

Tensor lcm(const Tensor& input, const Tensor& other, Destination into) {
  OpScope op(kLcm, {&input, &other}, into);
  return store_formula(
      op, input, other, dtype_among(kIntegers, {input, other}),
      [](const Tensor& a, const Tensor& b) {
        // As in C, narrow integers are multiplied as int32, and wrap only then.
        const Dtype wide = promote_types(a.dtype(), Dtype::kInt32);
        const Tensor divisor = as_dtype(binary<k::Gcd>(a, b), wide);
        return unary<k::Abs>(div(as_dtype(a, wide), where(eq(divisor, 0), 1, divisor), "trunc") *
                             as_dtype(b, wide));
      });
}

Tensor isposinf(const Tensor& input, Destination into) {
  return test_by_formula("isposinf", input, into,
                         [](const Tensor& x) { return eq(x, kPositiveInfinity); });
}

Tensor isneginf(const Tensor& input, Destination into) {
  return test_by_formula("isneginf", input, into,
                         [](const Tensor& x) { return eq(x, -kPositiveInfinity); });
}

Tensor nan_to_num(const Tensor& input, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf, Destination into) {
  OpScope op(kNanToNum, {&input}, into);
  op.derive(0, {input}, [](const Backward& b) { return b.grad * unary<k::IsFinite>(b[0]); });
  const Dtype dtype = input.dtype();
  if (!is_floating(dtype) && !into.is_fresh()) return op.finish(copy_to_out(input, into));
  const auto replace = [&](const Tensor& x) {
    if (!is_floating(dtype)) return x;
    // A replacement that is too large for the dtype becomes an infinity.
    const auto fitted = [&](double value) { return Scalar(value).wrapped(dtype).number(); };
    const Tensor above =
        where(eq(x, kPositiveInfinity), fitted(posinf.value_or(highest_value(dtype))), x);
    const Tensor below =
        where(eq(x, -kPositiveInfinity), fitted(neginf.value_or(lowest_value(dtype))), above);
    return where(eq(x, x), below, fitted(nan.value_or(0)));
  };
  return store_formula(op, input, dtype, replace, ResultStrides::kLikeInput);
}

Tensor fmax(const Tensor& input, const Tensor& other, Destination into) {
  return choose_number(
      kFmax, [](const Tensor& a, const Tensor& b) { return lt(a, b); }, input, other, into);
}

Tensor fmin(const Tensor& input, const Tensor& other, Destination into) {
  return choose_number(
      kFmin, [](const Tensor& a, const Tensor& b) { return lt(b, a); }, input, other, into);
}

}  // namespace tsh

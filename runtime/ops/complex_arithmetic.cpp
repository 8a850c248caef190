#include "runtime/ops/complex_arithmetic.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"
#include "runtime/core/promotion.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr WritePolicy kPartwise = {.effect = Effect::kPointwise, .uses_every_element = true};
constexpr WritePolicy kPartwiseCastable = {
    .effect = Effect::kPointwise, .out_dtype = OutDtype::kCastable, .uses_every_element = true};
constexpr OpInfo kComplex = for_complex({"complex", "ComplexBackward0", kPartwise});
constexpr OpInfo kPolar = for_complex({"polar", "PolarBackward0", kPartwise});
constexpr OpInfo kComplexAbs = for_complex({"abs", "AbsBackward0", kPartwiseCastable});
constexpr OpInfo kAngle = for_complex({"angle", "AngleBackward0", kPartwiseCastable});
constexpr OpInfo kConjPhysical = for_complex({"conj_physical", "ConjPhysicalBackward0", kPartwise});

// These need an order, so PyTorch has none of them for complex numbers either.
template <typename... F>
constexpr std::array kFunctorsAmong = {kFunctor<F>...};
constexpr auto kOrdering =
    kFunctorsAmong<k::Less, k::LessEqual, k::Greater, k::GreaterEqual, k::Maximum, k::Minimum,
                   k::Clamp, k::Relu, k::Sign, k::Floor, k::Ceil, k::Trunc, k::Round,
                   k::FloorDivide, k::TruncDivide, k::Remainder, k::Fmod>;

struct Parts {
  Tensor re;
  Tensor im;
};

Parts parts_of(const Tensor& z) { return {real(z), imag(z)}; }

Parts parts_of(const Operand& operand, Dtype dtype) {
  if (operand.is_tensor()) return parts_of(as_dtype(operand.tensor(), dtype));
  return parts_of(from_values({}, std::array{operand.number()}, dtype, Device::kCpu));
}

Tensor joined(const Parts& parts) {
  const Result result = pointwise_result(std::array{&parts.re, &parts.im}, kFloats);
  Tensor z = Tensor::allocate(result.layout, complex_dtype(result.dtype), result.device,
                              k::Contents::kAnything);
  copy_into(real(z), parts.re);
  copy_into(imag(z), parts.im);
  return z;
}

Parts product_of(const Parts& a, const Parts& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which divides through by the divisor's larger part so that nothing overflows.
Parts quotient_of(const Parts& a, const Parts& b) {
  const Tensor real_is_larger = le(unary<k::Abs>(b.im), unary<k::Abs>(b.re));
  const Tensor larger = where(real_is_larger, b.re, b.im);
  const Tensor smaller = where(real_is_larger, b.im, b.re);
  const Tensor is_zero = both(real_is_larger, eq(larger, 0));
  const Tensor ratio = where(is_zero, 0, smaller / larger);
  const Tensor scale = 1 / where(is_zero, 0, larger + smaller * ratio);
  return {where(real_is_larger, a.re + a.im * ratio, a.re * ratio + a.im) * scale,
          where(real_is_larger, a.im - a.re * ratio, a.im * ratio - a.re) * scale};
}

Parts from_polar(const Tensor& length, const Tensor& direction) {
  return {length * unary<k::Cos>(direction), length * unary<k::Sin>(direction)};
}

// A real number stays real, even if its exponential is infinite.
Parts exponential_of(const Parts& z) {
  const Parts general = from_polar(unary<k::Exp>(z.re), z.im);
  return {general.re, where(eq(z.im, 0), z.im, general.im)};
}

Tensor magnitude_of(const Tensor& z) { return binary<k::Hypot>(real(z), imag(z)); }

// The point of the unit circle in the direction of z, or 0.
Tensor direction_of(const Tensor& z) {
  const Tensor length = magnitude_of(z);
  const Tensor divisor = where(eq(length, 0), 1, length);
  return joined({real(z) / divisor, imag(z) / divisor});
}

// For complex and polar.
Result result_of_pair(const Tensor& first, const Tensor& second) {
  if (first.dtype() != second.dtype() || !kFloats.contains(first.dtype())) {
    throw RuntimeError(
        "{} needs two tensors of one float dtype, not {} and {}\nhelp: convert with .float()",
        context.operation.name, name_of(first.dtype()), name_of(second.dtype()));
  }
  Result result = pointwise_result(std::array{&first, &second}, kFloats);
  result.dtype = complex_of(result.dtype);
  return result;
}

}  // namespace

Tensor complex_functor(int functor, std::span<const Operand> operands, Dtype common) {
  const auto is = [&]<typename F>(F /*candidate*/) { return functor == kFunctor<F>; };
  const auto at = [&](size_t i) { return parts_of(operands[i], common); };
  const auto partwise = [](int same, const Parts& a, const Parts& b) {
    return Parts{pointwise(same, std::array<Operand, 2>{a.re, b.re}, {}),
                 pointwise(same, std::array<Operand, 2>{a.im, b.im}, {})};
  };
  if (is(k::Add()) || is(k::Subtract())) return joined(partwise(functor, at(0), at(1)));
  if (is(k::AddScaled()))
    return joined(partwise(kFunctor<k::Add>, at(0), product_of(at(1), at(2))));
  if (is(k::Multiply())) return joined(product_of(at(0), at(1)));
  if (is(k::Divide())) return joined(quotient_of(at(0), at(1)));
  if (is(k::Reciprocal())) return joined(quotient_of(parts_of(1, common), at(0)));
  if (is(k::Negate())) return joined({-at(0).re, -at(0).im});
  if (is(k::Exp())) return joined(exponential_of(at(0)));
  if (is(k::Equal()) || is(k::NotEqual())) {
    const Parts tests = partwise(functor, at(0), at(1));
    return (is(k::Equal()) ? both : either)(tests.re, tests.im);
  }
  if (is(k::Where())) {
    const Tensor& condition = operands[0].tensor();
    const Parts a = at(1);
    const Parts b = at(2);
    return joined({where(condition, a.re, b.re), where(condition, a.im, b.im)});
  }
  if (std::ranges::count(kOrdering, functor) > 0)
    refuse_dtype(common, "complex numbers have no order; take .real, .imag or .abs() first");
  refuse_extended(common);
}

Tensor complex(const Tensor& real_part, const Tensor& imaginary_part, Destination into) {
  OpScope op(kComplex, {&real_part, &imaginary_part}, into);
  const Result result = result_of_pair(real_part, imaginary_part);
  op.derive(0, {}, [](const Backward& b) { return real(b.grad); });
  op.derive(1, {}, [](const Backward& b) { return imag(b.grad); });
  return op.store(joined({real_part, imaginary_part}), result, op.write());
}

Tensor polar(const Tensor& length, const Tensor& direction, Destination into) {
  OpScope op(kPolar, {&length, &direction}, into);
  const Result result = result_of_pair(length, direction);
  op.derive(0, {kResult},
            [](const Backward& b) { return real(conj(b.grad) * direction_of(b[0])); });
  op.derive(1, {kResult},
            [](const Backward& b) { return real(conj(b.grad) * (b[0] * Scalar::complex(0, 1))); });
  return op.store(joined(from_polar(length, direction)), result, op.write());
}

Tensor complex_abs(const Tensor& input, Destination into) {
  OpScope op(kComplexAbs, {&input}, into);
  if (into.is_in_place()) {
    throw RuntimeError("abs of {} is real, so it cannot work in place\nhelp: write x = x.abs()",
                       name_of(input.dtype()));
  }
  op.derive(0, {input}, [](const Backward& b) { return b.grad * direction_of(b[0]); });
  return op.store(magnitude_of(input),
                  {layout_like(input.layout()), real_dtype(input.dtype()), input.device()},
                  op.write());
}

Tensor angle(const Tensor& input, Destination into) {
  OpScope op(kAngle, {&input}, into);
  if (!is_complex(input.dtype())) {
    Result result = pointwise_result(std::array{&input}, kAllDtypes);
    if (!is_floating(result.dtype)) result.dtype = context.default_float_dtype;
    op.derive(0, {only_checked(input)}, autograd::Derivative());
    const Tensor x = as_dtype(input, result.dtype);
    const Tensor half_turns = as_dtype(lt(x, 0), result.dtype);
    return op.store(where(unary<k::IsNan>(x), x, half_turns * std::numbers::pi), result,
                    op.write());
  }
  op.derive(0, {input}, [](const Backward& b) {
    const Tensor square_length = square(magnitude_of(b[0]));
    return where(eq(b[0], 0), 0, b.grad * b[0] / square_length * Scalar::complex(0, 1));
  });
  return op.store(binary<k::Atan2>(imag(input), real(input)),
                  {contiguous_layout(input.sizes()), real_dtype(input.dtype()), input.device()},
                  op.write());
}

Tensor conj_physical(const Tensor& input, Destination into) {
  if (!is_complex(input.dtype()) && into.is_fresh()) return input;
  OpScope op(kConjPhysical, {&input}, into);
  if (into.is_in_place()) op.rename("ConjPhysicalBackward1");
  op.derive(0, {}, [](const Backward& b) { return conj_physical(b.grad); });
  return op.store(clone(conj(input)), {layout_like(input.layout()), input.dtype(), input.device()},
                  op.write());
}

Tensor isreal(const Tensor& input) {
  if (is_complex(input.dtype())) return eq(imag(input), 0);
  return full(layout_like(input.layout()), true, {Dtype::kBool, input.device()});
}

}  // namespace tsh

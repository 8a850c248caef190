#include "runtime/ops/fused.h"

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr WritePolicy kFusedWrite = {.effect = Effect::kPointwise,
                                     .out_dtype = OutDtype::kCastable};
constexpr OpInfo kAddcmul = {"addcmul", "AddcmulBackward0", kFusedWrite};
constexpr OpInfo kAddcdiv = {"addcdiv", "AddcdivBackward0", kFusedWrite};
constexpr OpInfo kLerp = {"lerp", "LerpBackward0", kFusedWrite};

}  // namespace

Scalar factor_for(Scalar value, Dtype dtype) {
  return value.checked(arithmetic_dtype(dtype)).number();
}

Tensor times(const Tensor& tensor, Scalar factor) {
  return factor.equals(1) ? tensor : tensor * factor;
}

void require_same_dtype(const Tensor& input, const Tensor& other, std::string_view role) {
  if (input.dtype() == other.dtype()) return;
  throw RuntimeError(
      "{} needs one dtype, but the input is {} and {} is {}\nhelp: convert with .to(dtype)",
      context.operation.name, name_of(input.dtype()), role, name_of(other.dtype()));
}

Tensor addcmul(const Tensor& input, const Tensor& left, const Tensor& right, Scalar value,
               Destination into) {
  const std::array inputs = {&input, &left, &right};
  OpScope op(kAddcmul, inputs, into);
  op.check_in_order({&left, &right});
  op.derive(0, {}, pass_through);
  const auto by_factor = [=](const Backward& b) { return b.grad * times(b[0], value); };
  op.derive(1, {right}, by_factor);
  op.derive(2, {left}, by_factor);

  const Result result = pointwise_result(inputs, kNumbers);
  const Dtype dtype = result.dtype;
  const Tensor scaled = times(widened(left, dtype), factor_for(value, dtype));
  return store_functor(op, kFunctor<k::AddScaled>,
                       {as_dtype(input, dtype), scaled, as_dtype(right, dtype)}, result);
}

Tensor addcdiv(const Tensor& input, const Tensor& dividend, const Tensor& divisor, Scalar value,
               Destination into) {
  const std::array inputs = {&input, &dividend, &divisor};
  OpScope op(kAddcdiv, inputs, into);
  op.check_in_order({&dividend, &divisor});
  op.derive(0, {only_checked(divisor)}, pass_through);
  op.derive(1, {divisor}, [=](const Backward& b) {
    if (is_floating(b[0].dtype())) return b.grad * (value / b[0]);
    throw RuntimeError(
        "addcdiv has no gradient with a divisor of {}\nhelp: convert it with .float()",
        name_of(b[0].dtype()));
  });
  op.derive(2, {dividend, divisor},
            [=](const Backward& b) { return -b.grad * (times(b[0], value) / (b[1] * b[1])); });

  if (!is_floating(dividend.dtype()) && !is_floating(divisor.dtype())) {
    throw RuntimeError("addcdiv does not divide {} by {}; convert one with .float(), or use //",
                       name_of(dividend.dtype()), name_of(divisor.dtype()));
  }
  const Result result = pointwise_result(inputs, kFloats);
  const Dtype dtype = result.dtype;
  const Tensor quotient =
      times(widened(dividend, dtype), factor_for(value, dtype)) / widened(divisor, dtype);
  return store_functor(op, kFunctor<k::Add>, {as_dtype(input, dtype), quotient}, result);
}

Tensor lerp(const Tensor& start, const Tensor& end, const Operand& weight, Destination into) {
  const std::array all = {&start, &end, tensor_in(weight)};
  const std::span inputs = std::span(all).first(weight.is_tensor() ? 3 : 2);
  const bool has_weights = weight.is_tensor() && weight.tensor().rank() > 0;
  OpInfo info = kLerp;
  if (has_weights) info.write.out_dtype = OutDtype::kSame;
  OpScope op(info, inputs, into);
  if (weight.is_tensor()) {
    op.rename("LerpBackward1");
    op.check_in_order({&end, &start, &weight.tensor()});
    op.derive(0, {weight}, [](const Backward& b) { return b.grad * (1.0 - b[0]); });
    op.derive(1, {weight}, [](const Backward& b) { return b.grad * b[0]; });
    op.derive(2, {start, end, only_checked(weight)},
              [](const Backward& b) { return b.grad * (b[1] - b[0]); });
  } else {
    const double w = weight.number().to_double();
    op.derive(0, {}, [w](const Backward& b) { return b.grad * (1 - w); });
    op.derive(1, {}, [w](const Backward& b) { return b.grad * w; });
  }

  require_same_dtype(start, end, "end");
  if (has_weights) require_same_dtype(start, weight.tensor(), "weight");
  const Result result = pointwise_result(inputs, kFloats);
  const Dtype dtype = result.dtype;
  const Tensor from = widened(start, dtype);
  const Tensor to = widened(end, dtype);
  const auto finish = [&](const Tensor& base, const Operand& share) {
    return store_functor(op, kFunctor<k::AddScaled>, {base, to - from, share}, result);
  };
  // The result is measured from the nearer end, so that both ends are exact.
  if (!weight.is_tensor()) {
    const double w = factor_for(weight.number(), dtype).to_double();
    return std::abs(w) < 0.5 ? finish(from, w) : finish(to, w - 1);
  }
  const Tensor w = widened(weight.tensor(), dtype);
  const Tensor early = lt(unary<k::Abs>(w), 0.5);
  return finish(where(early, from, to), where(early, w, w - 1));
}

}  // namespace tsh

#include "runtime/ops/fused.h"

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/matmul.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr WritePolicy kFusedWrite = {.effect = Effect::kPointwise,
                                     .out_dtype = OutDtype::kCastable};
constexpr OpInfo kAddcmul = {"addcmul", "AddcmulBackward0", kFusedWrite};
constexpr OpInfo kAddcdiv = {"addcdiv", "AddcdivBackward0", kFusedWrite};
constexpr OpInfo kLerp = {"lerp", "LerpBackward0", kFusedWrite};
constexpr OpInfo kAddmm = {"addmm",
                           "AddmmBackward0",
                           {.refuses = Refuses::kNothing, .may_be_output = MayBeOutput::kFirst}};

// `value` as the kernel for `dtype` sees it: an integer kernel drops the fraction.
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

}  // namespace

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

Tensor addmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into) {
  if (left.is_sparse() || right.is_sparse())
    return add(times(input, beta), mm(left, right), alpha, into);
  OpScope op(kAddmm, {&input, &left, &right}, into);
  op.check_in_order({&left, &right});
  op.derive(0, {}, [=](const Backward& b) { return times(b.grad, beta); });
  derive_matrix_product(op, 1, left, right, alpha);

  require_same_dtype(input, left, "mat1");
  require_same_dtype(input, right, "mat2");
  const Dtype dtype = input.dtype();
  if (left.rank() != 2 || right.rank() != 2) {
    throw RuntimeError(
        "addmm needs two matrices, but got sizes {} and {}\nmatmul and @ take any ranks",
        tuple_text(left.sizes()), tuple_text(right.sizes()));
  }
  const DimVector sizes = {left.size(0), right.size(1)};
  if (into.is_in_place() ? !same(input.sizes(), sizes) : !broadcasts_to(input.sizes(), sizes)) {
    throw RuntimeError("an input of sizes {} does not {} the product's sizes {}",
                       tuple_text(input.sizes()), into.is_in_place() ? "have" : "broadcast to",
                       tuple_text(sizes));
  }
  const bool widens = is_floating(dtype);
  const Tensor product = widens ? mm(widened(left, dtype), widened(right, dtype)) : mm(left, right);
  const bool has_terms = left.size(1) > 0;
  // A factor of 0 hides the NaNs of its term, but for the product of 16-bit floats.
  const auto term = [&](const Tensor& tensor, Scalar factor, bool keeps_nans) {
    if (product.numel() == 0) return Operand(0);
    const Scalar own = has_terms ? factor_for(factor, dtype) : factor;
    return own.equals(0) && !keeps_nans ? Operand(0) : times(tensor, own);
  };
  // If the inner size is 0, PyTorch scales the input as mul_ would.
  if (!has_terms && product.numel() > 0 && !beta.equals(0) &&
      !can_cast(beta.natural_dtype(), dtype)) {
    throw RuntimeError("beta={} does not suit a result of {}\nhelp: convert with .float()",
                       beta.text(), name_of(dtype));
  }
  return store_functor(
      op, kFunctor<k::Add>,
      {term(widened(input, dtype), beta, false),
       term(product, has_terms ? alpha : 0, is_16_bit_float(dtype))},
      {contiguous_layout(product.sizes()), dtype, common_device(op.write().inputs)});
}

}  // namespace tsh

#include "runtime/ops/pointwise.h"

#include <cmath>

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise_rules.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/sparse_ops.h"
#include "runtime/ops/uniform_pointwise.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr size_t kMaxInputs = k::kMaxOperands - 1;

// One pointwise call, after its dtypes are settled.
struct Call {
  int functor;
  std::span<const Operand> operands;
  Dtype common;
  // PyTorch wraps most numbers in tensors, which then affect the result's strides. Numbers from
  // this position on it passes to the kernel as plain parameters.
  size_t first_parameter = kMaxInputs;
  // A condition is not promoted.
  size_t first_promoted = 0;
};

void check_accepted(int functor, Dtype dtype) {
  if (kPointwiseOps[functor].accepted.contains(dtype) || is_complex(dtype)) return;
  if (is_extended(dtype)) refuse_extended(dtype);
  if (dtype == Dtype::kBool)
    refuse_dtype(dtype, "for masks use ~, &, | and ^, or convert with .int()");
  if (is_floating(dtype))
    refuse_dtype(dtype, "convert to integers with .long(), or compare to get a mask");
  refuse_dtype(dtype);
}

void check_divisor(const Operand& divisor, Dtype dtype) {
  if (divisor.is_tensor() && divisor.tensor().device() == Device::kMeta) return;
  const bool has_zero = divisor.is_tensor()
                            ? item(all(as_dtype(divisor.tensor(), dtype), {}, false)).equals(0)
                            : divisor.number().wrapped(dtype).bits == 0;
  if (has_zero) {
    throw RuntimeError(
        "ZeroDivisionError: the {} divisor holds a zero\nhelp: divide floats to get inf or nan, or "
        "replace the zeros with where",
        name_of(dtype));
  }
}

[[gnu::noinline]] Layout layout_from_operands(const Call& call, IntSpan sizes) {
  static const Layout number;
  std::array<std::optional<Layout>, kMaxInputs> converted;
  std::array<const Layout*, kMaxInputs> layouts{};
  size_t count = 0;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& operand = call.operands[i];
    if (!operand.is_tensor()) {
      if (i < call.first_parameter) layouts[count++] = &number;
    } else if (operand.dtype() == (i < call.first_promoted ? Dtype::kBool : call.common)) {
      layouts[count++] = &operand.tensor().layout();
    } else {
      // PyTorch converts it first, and the copy's strides are what count.
      layouts[count++] = &converted[i].emplace(layout_like(operand.tensor().layout()));
    }
  }
  return layout_following(sizes, {layouts.data(), count});
}

// The result takes its dimension order from the inputs, so contiguous inputs of its own sizes give
// a contiguous result. Dimensions of size 0 or 1 are left to layout_following, as their strides
// depend on whether an operand is a number.
Layout result_layout(const Call& call, IntSpan sizes) {
  Layout contiguous = contiguous_layout(sizes);
  const bool is_plain =
      std::ranges::all_of(sizes, [](int64_t size) { return size > 1; }) &&
      std::ranges::all_of(call.operands, [&](const Operand& operand) {
        return !operand.is_tensor() || (same(operand.tensor().sizes(), sizes) &&
                                        same(operand.tensor().strides(), contiguous.strides()));
      });
  if (!is_plain) return layout_from_operands(call, sizes);
  return contiguous;
}

[[gnu::noinline]] Tensor run_on_parts(OpScope& op, const Call& call) {
  const Tensor values = complex_functor(call.functor, call.operands, call.common);
  return op.store(values, {result_layout(call, values.sizes()), values.dtype(), values.device()},
                  op.write());
}

Tensor run(OpScope& op, const Call& call) {
  if (is_complex(call.common)) return run_on_parts(op, call);
  const auto& [functor, operands, common, first_parameter, first_promoted] = call;
  const PointwiseOp& facts = kPointwiseOps[functor];
  check_accepted(functor, common);
  const Dtype arithmetic = arithmetic_dtype(common);

  std::array<const Tensor*, kMaxInputs> tensors{};
  std::array<std::optional<Tensor>, kMaxInputs> rounded;
  std::array<Element, kMaxInputs> numbers{};
  size_t tensor_count = 0;
  IntSpan sizes;
  DimVector broadcast;  // Holds `sizes` if they are no operand's.
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_scale = facts.has(k::trait::kKeepsScale) && i == 1 && is_16_bit_float(common);
    if (!operands[i].is_tensor()) {
      numbers[i] = operands[i].number().wrapped(is_scale ? arithmetic : common);
      continue;
    }
    const Tensor& tensor = operands[i].tensor();
    if (sizes.empty()) {
      sizes = tensor.sizes();
    } else if (!same(sizes, tensor.sizes())) {
      sizes = broadcast = broadcast_sizes(sizes, tensor.sizes());
    }
    // A kernel converts straight to `arithmetic`, which may be wider than `common`.
    if (arithmetic != common && tensor.dtype() != common && tensor.dtype() != Dtype::kBool &&
        !(is_scale && tensor.numel() == 1)) {
      rounded[i] = as_dtype(tensor, common);
    }
    tensors[tensor_count++] = rounded[i] ? &*rounded[i] : &tensor;
  }
  if (facts.has(k::trait::kDivides) && !is_floating(common) && element_count(sizes) > 0)
    check_divisor(operands[1], common);
  Write write = op.write();
  write.effect = facts.info.write.effect;
  write.inputs = {tensors.data(), tensor_count};
  const Destination& into = op.into();
  const bool keeps_layout = !into.is_fresh() && same(into.tensor().sizes(), sizes);
  Result result = {keeps_layout ? into.tensor().layout() : result_layout(call, sizes),
                   facts.has(k::trait::kPredicate) ? Dtype::kBool : common,
                   common_device(write.inputs)};
  return op.produce(result, write, [&](const WriteGate& gate) {
    // Built in place: assigning views to an array costs a tenth of a small operation.
    size_t next = 0;
    const auto view = [&](size_t i) -> k::StridedView {
      if (i >= call.operands.size()) return {};
      return call.operands[i].is_tensor() ? gate.input(next++) : numbers[i].view();
    };
    const std::array<k::StridedView, kMaxInputs> views = {view(0), view(1), view(2)};
    gate.backend().pointwise(call.functor, arithmetic,
                             k::plan_loop(gate.output(), {views.data(), call.operands.size()}));
  });
}

std::array<const Tensor*, kMaxInputs> tensors_among(std::span<const Operand> operands) {
  std::array<const Tensor*, kMaxInputs> tensors{};
  std::ranges::transform(operands, tensors.begin(), tensor_in);
  return tensors;
}

// The scope of a call that has the derivatives of `functor`.
class PointwiseScope : public OpScope {
 public:
  PointwiseScope(const OpInfo& info, int functor, std::span<const Operand> operands,
                 const Destination& into)
      : OpScope(info, TensorRefs(tensors_among(operands)).first(operands.size()), into) {
    if (records()) derive_pointwise(*this, functor, operands);
  }
  PointwiseScope(int functor, std::span<const Operand> operands, const Destination& into)
      : PointwiseScope(kPointwiseOps[functor].info, functor, operands, into) {}
};

template <typename F>
const OpInfo& info_of() {
  return kPointwiseOps[kFunctor<F>].info;
}

// Most operations let a number wrap into a narrow dtype; those that call this refuse it.
void check_numbers_fit(std::span<const Operand> operands, Dtype dtype) {
  for (const Operand& operand : operands) {
    if (!operand.is_tensor()) operand.number().checked(dtype);
  }
}

Tensor add_scaled(const OpInfo& info, const Operand& input, const Operand& other, Scalar alpha,
                  const Destination& into) {
  OpScope op(info, {tensor_in(input), tensor_in(other)}, into);
  op.derive(0, {}, pass_through);
  op.derive(1, {}, [=](const Backward& b) { return b.grad * alpha.conjugate(); });
  op.list(1, true);
  const std::array<Operand, 3> operands = {input, other, alpha};
  const Dtype common = result_type(std::span(operands).first(2));
  if (alpha.is_bool()
          ? common != Dtype::kBool
          : is_inexact(alpha.natural_dtype()) && !can_cast(alpha.natural_dtype(), common)) {
    throw RuntimeError("alpha={} does not suit a result of {}\nhelp: multiply first instead",
                       alpha.text(), name_of(common));
  }
  alpha.checked(common);
  return run(op, {kFunctor<k::AddScaled>, operands, common, 2});
}

bool is_plain_one(Scalar alpha) {
  return alpha.natural_dtype() == Dtype::kInt64 && alpha.equals(1);
}

Tensor pow_of_number(OpScope& op, const Operand& base, Scalar exponent, Dtype common) {
  if (!is_floating(common) && exponent.to_double() < 0) {
    throw RuntimeError(
        "integers cannot be raised to the negative power {}\nhelp: convert with .float()",
        exponent.text());
  }
  if (common == Dtype::kBool) {
    const std::array<Operand, 2> operands = {base, exponent.equals(0)};
    return run(op, {kFunctor<k::LogicalOr>, operands, common, 1});
  }
  // These are faster than pow, and differ from it at -0, -inf and in the last bit.
  if (is_floating(common)) {
    if (exponent.equals(0.5)) return run(op, {kFunctor<k::Sqrt>, {&base, 1}, common});
    if (exponent.equals(-0.5)) return run(op, {kFunctor<k::Rsqrt>, {&base, 1}, common});
    if (exponent.equals(-1)) return run(op, {kFunctor<k::Reciprocal>, {&base, 1}, common});
    if (exponent.equals(-2)) return run(op, {kFunctor<k::InverseSquare>, {&base, 1}, common});
    if (exponent.equals(3)) return run(op, {kFunctor<k::Cube>, {&base, 1}, common});
  }
  if (exponent.equals(2)) return run(op, {kFunctor<k::Multiply>, std::array{base, base}, common});
  if (common != Dtype::kFloat32) exponent.checked(common);
  return run(op, {kFunctor<k::Power>, std::array<Operand, 2>{base, exponent}, common, 1});
}

struct ClampNodes {
  std::string_view by_numbers;
  std::string_view by_tensors;
};

// Beside a number, the other bound must be one too.
Scalar number_for_bound(const Operand& bound) {
  if (!bound.is_tensor()) return bound.number();
  if (bound.tensor().rank() == 0 && !autograd::requires_grad(bound.tensor()))
    return item(bound.tensor());
  throw TypeError(
      "min and max must be two tensors or two numbers\nhelp: wrap the number in tensor(…), or "
      "clamp one side at a time");
}

Tensor clamp_as(const ClampNodes& nodes, const Tensor& input, const std::optional<Operand>& low,
                const std::optional<Operand>& high, const Destination& into) {
  if (!low && !high) throw RuntimeError("clamp needs min, max or both");
  const std::array<Operand, 3> all = {input, low ? *low : *high, high ? *high : *low};
  const std::span operands = std::span(all).first(low && high ? 3 : 2);
  const Dtype common = result_type(operands);
  const bool by_numbers = !all[1].is_tensor() && !all[2].is_tensor();
  if (all[1].is_tensor() != all[2].is_tensor())
    return clamp_as(nodes, input, number_for_bound(all[1]), number_for_bound(all[2]), into);
  if (by_numbers) {
    check_accepted(kFunctor<k::Clamp>, common);
    check_numbers_fit(operands, common);
  }
  const int one_sided = low ? kFunctor<k::Maximum> : kFunctor<k::Minimum>;
  const int functor = low && high ? kFunctor<k::Clamp> : one_sided;
  OpInfo info = info_of<k::Clamp>().with_backward(by_numbers ? nodes.by_numbers : nodes.by_tensors);
  if (by_numbers && into.is_out()) info.write.out_dtype = OutDtype::kSame;
  PointwiseScope op(info, functor, operands, into);
  return run(op, {functor, operands, common, 1});
}

Tensor pointwise_as(const OpInfo& info, int functor, std::span<const Operand> operands,
                    const Destination& into) {
  if (std::ranges::any_of(operands, sparse::is_sparse))
    return sparse::pointwise(functor, operands, into);
  const PointwiseOp& facts = kPointwiseOps[functor];
  if (facts.has(k::trait::kNeedsTensor) && !operands[0].is_tensor() &&
      (into.is_out() || !operands[1].is_tensor())) {
    throw TypeError(
        "{} takes a number first only beside a tensor, and without out=\nhelp: wrap it in "
        "tensor(…)",
        context.operation.name);
  }
  if (functor == kFunctor<k::Abs> && is_complex(operands[0].dtype()))
    return complex_abs(operands[0].tensor(), into);
  PointwiseScope op(info, functor, operands, into);
  const Dtype common = result_type(operands);
  const bool needs_float = !facts.accepted.contains(Dtype::kInt64) && !is_inexact(common);
  return run(op, {functor, operands, needs_float ? context.default_float_dtype : common});
}

}  // namespace

Result pointwise_result(TensorRefs inputs, DtypeSet accepted) {
  std::vector<Operand> operands;
  DimVector sizes;
  for (const Tensor* input : inputs) {
    operands.emplace_back(*input);
    sizes = broadcast_sizes(sizes, input->sizes());
  }
  const Dtype dtype = result_type(operands);
  if (!accepted.contains(dtype)) refuse_dtype(dtype);
  return {layout_from_operands({0, operands, dtype}, sizes), dtype, common_device(inputs)};
}

Tensor pointwise(int functor, std::span<const Operand> operands, const Destination& into) {
  if (const Uniformity uniformity = uniformity_of(functor, operands, into);
      uniformity != Uniformity::kNone)
    return uniform_pointwise(functor, operands, into, uniformity);
  return pointwise_as(kPointwiseOps[functor].info, functor, operands, into);
}

Tensor add(const Operand& input, const Operand& other, Scalar alpha, Destination into) {
  if (sparse::is_sparse(input) || sparse::is_sparse(other))
    return sparse::add(input, other, alpha, into);
  return is_plain_one(alpha) ? binary<k::Add>(input, other, into)
                             : add_scaled(info_of<k::Add>(), input, other, alpha, into);
}

Tensor sub(const Operand& input, const Operand& other, Scalar alpha, Destination into) {
  if (sparse::is_sparse(input) || sparse::is_sparse(other))
    return sparse::sub(input, other, alpha, into);
  for (const Operand* operand : {&input, &other})
    check_accepted(kFunctor<k::Subtract>, operand->dtype());
  if (is_plain_one(alpha)) return binary<k::Subtract>(input, other, into);
  if (!alpha.is_bool())
    alpha = is_inexact(alpha.natural_dtype()) ? with_signs(alpha, {.negated = true})
                                              : Scalar(k::Negate()(alpha.to_int()));
  return add_scaled(info_of<k::Subtract>(), input, other, alpha, into);
}

Tensor div(const Operand& input, const Operand& other,
           std::optional<std::string_view> rounding_mode, Destination into) {
  OpInfo info = info_of<k::Divide>().with_backward("DivBackward2");
  const std::array operands = {input, other};
  if (!rounding_mode) return pointwise_as(info, kFunctor<k::Divide>, operands, into);
  if (rounding_mode != "trunc" && rounding_mode != "floor") {
    throw RuntimeError(R"(rounding_mode must be None, "trunc" or "floor", not "{}")",
                       *rounding_mode);
  }
  info.if_sparse = IfSparse::kLeftOut;
  OpScope op(info, {tensor_in(input), tensor_in(other)}, into);
  op.list(1, true);
  op.derive(0, {only_checked(other)}, autograd::Derivative());
  op.derive(1, {only_checked(input), only_checked(other)}, autograd::Derivative());
  return run(op, {rounding_mode == "trunc" ? kFunctor<k::TruncDivide> : kFunctor<k::FloorDivide>,
                  operands, result_type(operands)});
}

Tensor pow(const Operand& input, const Operand& exponent, Destination into) {
  if (!input.is_tensor() && !exponent.is_tensor()) {
    throw TypeError("torch.pow needs a tensor on one side\nhelp: for two numbers use a ** b");
  }
  const std::array operands = {input, exponent};
  PointwiseScope op(kFunctor<k::Power>, operands, into);
  const Dtype common = result_type(operands);
  if (is_complex(common)) refuse_extended(common);
  if (!exponent.is_tensor()) return pow_of_number(op, input, exponent.number(), common);
  const Tensor& powers = exponent.tensor();
  if (input.is_tensor() || (into.is_out() && same(into.tensor().sizes(), powers.sizes())))
    return run(op, {kFunctor<k::Power>, operands, common});
  // With a number for its base, PyTorch's result is contiguous.
  const Tensor packed = copy_as(powers, contiguous_layout(powers.sizes()), common);
  return run(op, {kFunctor<k::Power>, std::array<Operand, 2>{input, packed}, common, 0});
}

Tensor square(const Tensor& input, Destination into) { return pow(input, 2, into); }

Tensor round(const Tensor& input, int64_t decimals, Destination into) {
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const std::array<Operand, 3> operands = {input, decimals > 0 ? scale : 1,
                                           decimals > 0 ? 1 : scale};
  PointwiseScope op(kFunctor<k::RoundScaled>, operands, into);
  return run(op, {kFunctor<k::RoundScaled>, operands, input.dtype(), 1});
}

Tensor clamp(const Tensor& input, const std::optional<Operand>& low,
             const std::optional<Operand>& high, Destination into) {
  return clamp_as({"ClampBackward1", "ClampBackward0"}, input, low, high, into);
}

Tensor clamp_min(const Tensor& input, const Operand& low, Destination into) {
  return clamp_as({"ClampMinBackward0", "ClampMinBackward1"}, input, low, {}, into);
}

Tensor clamp_max(const Tensor& input, const Operand& high, Destination into) {
  return clamp_as({"ClampMaxBackward0", "ClampMaxBackward1"}, input, {}, high, into);
}

Tensor where(const Tensor& condition, const Operand& input, const Operand& other,
             Destination into) {
  if (condition.dtype() != Dtype::kBool && condition.dtype() != Dtype::kUInt8) {
    throw RuntimeError(
        "the condition must be bool, not {}\nhelp: use condition.bool() or a comparison",
        name_of(condition.dtype()));
  }
  const std::array<Operand, 3> operands = {condition, input, other};
  const Dtype common = result_type(std::span(operands).last(2));
  if (!is_16_bit_float(common)) check_numbers_fit(operands, common);
  PointwiseScope op(kFunctor<k::Where>, operands, into);
  return run(op, {kFunctor<k::Where>, operands, common, kMaxInputs, 1});
}

Tensor bitwise_not(const Tensor& input, Destination into) {
  const int functor =
      input.dtype() == Dtype::kBool ? kFunctor<k::LogicalNot> : kFunctor<k::BitwiseNot>;
  return pointwise_as(info_of<k::BitwiseNot>(), functor, std::array<Operand, 1>{input}, into);
}

}  // namespace tsh

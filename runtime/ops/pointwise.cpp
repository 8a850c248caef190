#include "runtime/ops/pointwise.h"

#include <cmath>

#include "kernels/common/backend.h"
#include "runtime/alias/hazards.h"
#include "runtime/core/error.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise_derivatives.h"
#include "runtime/ops/reduce.h"
#include "runtime/sparse/ops.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr size_t kMaxInputs = k::kMaxOperands - 1;

// One pointwise call, after its dtypes are settled.
struct Call {
  const PointwiseOp& op;
  std::span<const Operand> operands;
  Dtype common;
  // PyTorch makes a tensor of most numbers, which then has a say in the result's strides. From this
  // position on, it passes them as parameters.
  size_t first_parameter = kMaxInputs;
  // A condition is not promoted.
  size_t first_promoted = 0;
};

void check_accepted(const PointwiseOp& op, Dtype dtype) {
  if (op.accepted.contains(dtype)) return;
  const std::string_view way_out =
      dtype == Dtype::kBool ? "for masks use ~, &, | and ^, or convert with .int()"
      : is_floating(dtype)  ? "convert to integers with .long(), or compare to get a mask"
                            : "convert with .float()";
  throw NotImplementedError("{} is not defined for {}\nhelp: {}", current_operation.name,
                            name_of(dtype), way_out);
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

// Contiguous, and without the sizes 0 and 1, whose strides the vote decides.
bool is_plainly_packed(const Layout& layout) {
  int64_t expected = 1;
  for (int d = layout.rank(); d-- > 0; expected *= layout.size(d)) {
    if (layout.stride(d) != expected || layout.size(d) <= 1) return false;
  }
  return true;
}

[[gnu::noinline]] Layout voted_layout(const Call& call, IntSpan sizes) {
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
      // PyTorch converts it first, and the copy is what votes.
      layouts[count++] = &converted[i].emplace(layout_like(operand.tensor().layout()));
    }
  }
  return layout_following(sizes, {layouts.data(), count});
}

// The vote is a foregone conclusion if every tensor is contiguous.
Layout result_layout(const Call& call, IntSpan sizes) {
  for (const Operand& operand : call.operands) {
    if (!operand.is_tensor()) continue;
    const Layout& layout = operand.tensor().layout();
    if (!same(layout.sizes(), sizes) || !is_plainly_packed(layout))
      return voted_layout(call, sizes);
  }
  return contiguous_layout(sizes);
}

Tensor run(const Call& call, const Destination& into) {
  const auto& [op, operands, common, first_parameter, first_promoted] = call;
  const Dtype dtype = op.predicate ? Dtype::kBool : common;

  const Dtype arithmetic = arithmetic_dtype(common);

  std::array<const Tensor*, kMaxInputs> tensors{};
  std::array<std::optional<Tensor>, kMaxInputs> rounded;
  std::array<Element, kMaxInputs> numbers{};
  size_t tensor_count = 0;
  IntSpan sizes;
  DimVector broadcast;  // Holds `sizes` if they are no operand's.
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_scale = op.keeps_scale && i == 1 && is_16_bit_float(common);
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
      // The gate will see only the copy.
      if (!into.is_fresh())
        refuse_overlapping_input(into.tensor(), tensor, {Effect::kPointwise, std::array{&tensor}});
      rounded[i] = as_dtype(tensor, common);
    }
    tensors[tensor_count++] = rounded[i] ? &*rounded[i] : &tensor;
  }
  const std::span inputs(tensors.data(), tensor_count);
  const bool keeps_layout = !into.is_fresh() && same(into.tensor().sizes(), sizes);
  Result result = {keeps_layout ? into.tensor().layout() : result_layout(call, sizes), dtype,
                   common_device(inputs)};
  const Write write = {op.idempotent ? Effect::kIdempotent : Effect::kPointwise, inputs};
  if (!op.accepted.contains(common)) {
    check_write(into, result, write);
    check_accepted(op, common);
  }
  if (op.divides && !is_floating(common) && element_count(sizes) > 0)
    check_divisor(operands[1], common);
  return produce(into, std::move(result), write, [&](const WriteGate& gate) {
    std::array<k::StridedView, kMaxInputs> views;
    for (size_t i = 0, next = 0; i < call.operands.size(); ++i) {
      views[i] = call.operands[i].is_tensor() ? gate.input(next++) : numbers[i].view();
    }
    gate.backend().pointwise(call.op.functor, arithmetic,
                             k::plan_loop(gate.output(), {views.data(), call.operands.size()}));
  });
}

std::array<const Tensor*, kMaxInputs> tensors_among(std::span<const Operand> operands) {
  std::array<const Tensor*, kMaxInputs> tensors{};
  std::ranges::transform(operands, tensors.begin(), tensor_in);
  return tensors;
}

// Runs `forward`, with the derivatives of `op` for `operands`.
template <typename Forward>
Tensor recorded(const PointwiseOp& op, std::span<const Operand> operands, const Destination& into,
                Forward forward, std::string_view node = {}) {
  if (op.predicate && !(op.compares && into.is_in_place())) {
    const autograd::Pause pause;
    return forward();
  }
  const std::array tensors = tensors_among(operands);
  const std::span inputs = std::span(tensors).first(operands.size());
  if (op.lacks_derivative && into.is_out()) {
    Recorder recorder = record_out(into, inputs);
    return recorder.finish(forward());
  }
  Recorder recorder(kNoDerivative, inputs, into);
  if (recorder) derive_pointwise(recorder, op.functor, operands);
  if (!node.empty()) recorder.rename(node);
  return recorder.finish(forward());
}

template <typename F>
Tensor run_unary(const Operand& input, Dtype common, const Destination& into) {
  return run({kPointwiseOp<F>, {&input, 1}, common}, into);
}

// Most operations let a number wrap into a narrow dtype; those that call this refuse it.
void check_numbers_fit(std::span<const Operand> operands, Dtype dtype) {
  for (const Operand& operand : operands) {
    if (!operand.is_tensor()) operand.number().checked(dtype);
  }
}

Tensor add_scaled(std::string_view node, const Operand& input, const Operand& other, Scalar alpha,
                  const Destination& into) {
  Recorder recorder(node, {tensor_in(input), tensor_in(other)}, into);
  recorder.derive(0, {}, pass_through);
  recorder.derive(1, {}, [=](const Backward& b) { return b.grad * alpha; });
  recorder.list(1, true);
  const std::array<Operand, 3> operands = {input, other, alpha};
  const Dtype common = result_type(std::span(operands).first(2));
  if (alpha.is_bool() ? common != Dtype::kBool : alpha.is_floating() && !is_floating(common)) {
    throw RuntimeError("alpha={} does not suit a result of {}\nhelp: multiply first instead",
                       alpha.text(), name_of(common));
  }
  alpha.checked(common);
  return recorder.finish(run({kPointwiseOp<k::AddScaled>, operands, common, 2}, into));
}

bool is_plain_one(Scalar alpha) {
  return !alpha.is_bool() && !alpha.is_floating() && alpha.equals(1);
}

Tensor pow_of_number(const Operand& base, Scalar exponent, Dtype common, const Destination& into) {
  if (!is_floating(common) && exponent.to_double() < 0) {
    throw RuntimeError(
        "integers cannot be raised to the negative power {}\nhelp: convert with .float()",
        exponent.text());
  }
  if (common == Dtype::kBool) {
    const std::array<Operand, 2> operands = {base, exponent.equals(0)};
    return run({kPointwiseOp<k::LogicalOr>, operands, common, 1}, into);
  }
  // These are faster than pow, and differ from it at -0, -inf and in the last bit.
  if (is_floating(common)) {
    if (exponent.equals(0.5)) return run_unary<k::Sqrt>(base, common, into);
    if (exponent.equals(-0.5)) return run_unary<k::Rsqrt>(base, common, into);
    if (exponent.equals(-1)) return run_unary<k::Reciprocal>(base, common, into);
    if (exponent.equals(-2)) return run_unary<k::InverseSquare>(base, common, into);
    if (exponent.equals(3)) return run_unary<k::Cube>(base, common, into);
  }
  if (exponent.equals(2))
    return run({kPointwiseOp<k::Multiply>, std::array{base, base}, common}, into);
  if (common != Dtype::kFloat32) exponent.checked(common);
  return run({kPointwiseOp<k::Power>, std::array<Operand, 2>{base, exponent}, common, 1}, into);
}

Tensor power(std::span<const Operand> operands, const Destination& into) {
  const Operand& input = operands[0];
  const Operand& exponent = operands[1];
  const Dtype common = result_type(operands);
  if (!exponent.is_tensor()) return pow_of_number(input, exponent.number(), common, into);
  if (input.is_tensor() ||
      (into.is_out() && same(into.tensor().sizes(), exponent.tensor().sizes())))
    return run({kPointwiseOp<k::Power>, operands, common}, into);
  // With a number for its base, PyTorch's result is contiguous.
  const Tensor packed =
      copy_as(exponent.tensor(), contiguous_layout(exponent.tensor().sizes()), common);
  return run({kPointwiseOp<k::Power>, std::array<Operand, 2>{input, packed}, common, 0}, into);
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
    check_accepted(kPointwiseOp<k::Clamp>, common);
    require_out_dtype(into.is_out() ? into : Destination(), common);
    check_numbers_fit(operands, common);
  }
  const PointwiseOp& one_sided = low ? kPointwiseOp<k::Maximum> : kPointwiseOp<k::Minimum>;
  const PointwiseOp& op = low && high ? kPointwiseOp<k::Clamp> : one_sided;
  return recorded(
      op, operands, into, [&] { return run({op, operands, common, 1}, into); },
      by_numbers ? nodes.by_numbers : nodes.by_tensors);
}

}  // namespace

Tensor pointwise(const PointwiseOp& op, std::span<const Operand> operands,
                 const Destination& into) {
  if (std::ranges::any_of(operands, sparse::is_sparse))
    return sparse::pointwise(op.functor, operands, into);
  const Dtype common = result_type(operands);
  if (op.needs_tensor && !operands[0].is_tensor() && (into.is_out() || !operands[1].is_tensor()))
    throw TypeError(
        "{} takes a number first only beside a tensor, and without out=\nhelp: wrap it in "
        "tensor(…)",
        current_operation.name);
  const bool needs_float = !op.accepted.contains(Dtype::kInt64) && !is_floating(common);
  if (operands.size() == 1 && !op.predicate && op.accepted.contains(Dtype::kInt64)) {
    if (op.functor == kFunctor<k::Negate>)
      check_accepted(op, common);  // Its first check in PyTorch.
    require_out_dtype(into, common);
  }
  return recorded(op, operands, into, [&] {
    return run({op, operands, needs_float ? default_float_dtype : common}, into);
  });
}

Tensor add(const Operand& input, const Operand& other, Scalar alpha, Destination into) {
  if (sparse::is_sparse(input) || sparse::is_sparse(other))
    return sparse::add(input, other, alpha, into);
  return is_plain_one(alpha) ? binary<k::Add>(input, other, into)
                             : add_scaled("AddBackward0", input, other, alpha, into);
}

Tensor sub(const Operand& input, const Operand& other, Scalar alpha, Destination into) {
  if (sparse::is_sparse(input) || sparse::is_sparse(other))
    return sparse::sub(input, other, alpha, into);
  if (!into.is_fresh()) check_recording({tensor_in(input), tensor_in(other)}, into);
  for (const Operand* operand : {&input, &other})
    check_accepted(kPointwiseOp<k::Subtract>, operand->dtype());
  if (is_plain_one(alpha)) {
    const std::array operands = {input, other};
    const PointwiseOp& op = kPointwiseOp<k::Subtract>;
    return recorded(
        op, operands, into, [&] { return run({op, operands, result_type(operands)}, into); },
        input.is_tensor() ? "" : "RsubBackward1");
  }
  if (alpha.is_bool()) return add_scaled("SubBackward0", input, other, alpha, into);
  return add_scaled(
      "SubBackward0", input, other,
      alpha.is_floating() ? Scalar(-alpha.to_double()) : Scalar(k::Negate()(alpha.to_int())), into);
}

Tensor div(const Operand& input, const Operand& other,
           std::optional<std::string_view> rounding_mode, Destination into) {
  if (!rounding_mode) {
    return recorded(
        kPointwiseOp<k::Divide>, std::array{input, other}, into,
        [&] { return binary<k::Divide>(input, other, into); }, "DivBackward2");
  }
  Recorder recorder("DivBackward2", {tensor_in(input), tensor_in(other)}, into);
  recorder.list(1, true);
  recorder.derive(0, {only_checked(other)}, autograd::Derivative());
  recorder.derive(1, {only_checked(input), only_checked(other)}, autograd::Derivative());
  if (rounding_mode == "trunc") return recorder.finish(binary<k::TruncDivide>(input, other, into));
  if (rounding_mode == "floor") return recorder.finish(binary<k::FloorDivide>(input, other, into));
  throw RuntimeError(R"(rounding_mode must be None, "trunc" or "floor", not "{}")", *rounding_mode);
}

Tensor pow(const Operand& input, const Operand& exponent, Destination into) {
  if (!input.is_tensor() && !exponent.is_tensor()) {
    throw TypeError("torch.pow needs a tensor on one side\nhelp: for two numbers use a ** b");
  }
  const std::array operands = {input, exponent};
  return recorded(
      kPointwiseOp<k::Power>, operands, into, [&] { return power(operands, into); },
      input.is_tensor() ? "" : "PowBackward2");
}

Tensor square(const Tensor& input, Destination into) { return pow(input, 2, into); }

Tensor round(const Tensor& input, int64_t decimals, Destination into) {
  require_out_dtype(into, input.dtype());
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const std::array<Operand, 3> operands = {input, decimals > 0 ? scale : 1,
                                           decimals > 0 ? 1 : scale};
  const PointwiseOp& op = kPointwiseOp<k::RoundScaled>;
  return recorded(op, operands, into, [&] { return run({op, operands, input.dtype(), 1}, into); });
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
  require_out_dtype(into, common);
  const PointwiseOp& op = kPointwiseOp<k::Where>;
  return recorded(op, operands, into,
                  [&] { return run({op, operands, common, kMaxInputs, 1}, into); });
}

Tensor bitwise_not(const Tensor& input, Destination into) {
  require_out_dtype(into, input.dtype());
  return input.dtype() == Dtype::kBool ? unary<k::LogicalNot>(input, into)
                                       : unary<k::BitwiseNot>(input, into);
}

}  // namespace tsh

#include "runtime/layers/losses.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kMseLoss = {"mse_loss", "MseLossBackward0"};
constexpr OpInfo kBinaryCrossEntropy = {"binary_cross_entropy", "BinaryCrossEntropyBackward0"};
constexpr OpInfo kBinaryCrossEntropyWithLogits = {"binary_cross_entropy_with_logits",
                                                  "BinaryCrossEntropyWithLogitsBackward0"};

Tensor reduced(const Tensor& losses, LossReduction reduction) {
  if (reduction == LossReduction::kNone) return losses;
  return reduction == LossReduction::kMean ? mean(losses, {}, false) : sum(losses, {}, false);
}

// The gradient of each element's loss.
Tensor through_reduction(const Backward& b, LossReduction reduction) {
  return reduction == LossReduction::kMean ? wide(b.grad) / element_count(b.sizes) : wide(b.grad);
}

// PyTorch reduces the losses into their own first element, so the result keeps their whole storage.
Tensor store_reduced_in_place(LayerScope& op, const Tensor& values, Layout layout, Dtype dtype,
                              LossReduction reduction) {
  if (reduction == LossReduction::kNone) return op.store_as(values, std::move(layout), dtype);
  if (values.numel() == 0) return op.store_as(reduced(values, reduction), {}, dtype);
  const Tensor losses = copy_as(values, std::move(layout), dtype, StepKind::kComputed);
  return op.finish(copy_into(make_view(losses, Layout()), reduced(losses, reduction)));
}

void require_sizes_of_input(const Tensor& input, const Tensor& other, std::string_view role) {
  if (same(input.sizes(), other.sizes())) return;
  throw ValueError(
      "{0} needs a {1} of the input's sizes {2}, but got sizes {3}\nhelp: squeeze, unsqueeze or "
      "expand the {1}",
      context.operation.name, role, tuple_text(input.sizes()), tuple_text(other.sizes()));
}

void require_broadcast(const OptionalTensor& weight, const Tensor& target, std::string_view role) {
  if (!weight || broadcasts_to(weight->sizes(), target.sizes())) return;
  throw RuntimeError("a {} of sizes {} does not broadcast to the target's sizes {}", role,
                     tuple_text(weight->sizes()), tuple_text(target.sizes()));
}

void require_probabilities(const Tensor& tensor, std::string_view role) {
  if (tensor.numel() == 0 || tensor.device() == Device::kMeta) return;
  const double low = item(least(tensor)).to_double();
  const double high = item(greatest(tensor)).to_double();
  if (low >= 0 && high <= 1) return;
  throw RuntimeError(
      "binary_cross_entropy needs probabilities from 0 to 1, but the {} goes from {:g} to {:g}\n"
      "help: binary_cross_entropy_with_logits takes any numbers",
      role, low, high);
}

Tensor weighted_loss(const Tensor& errors, const Tensor& input, const Tensor& weight,
                     LossReduction reduction) {
  require_sizes_of_input(input, weight, "weight");
  const Tensor losses = errors * weight;
  if (reduction != LossReduction::kMean) return reduced(losses, reduction);
  return sum(losses, {}, false) / sum(weight, {}, false);
}

// log(sigmoid(x)), in a form whose exp cannot overflow.
Tensor log_sigmoid(const Tensor& x) {
  return clamp_max(x, 0) - unary<k::Log1p>(unary<k::Exp>(-unary<k::Abs>(x)));
}

}  // namespace

Tensor mse_loss(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
                LossReduction reduction) {
  const std::vector<Tensor> pair = broadcast_tensors(std::array{input, target});
  const Tensor& x = pair.front();
  const Tensor& y = pair.back();
  if (weight) return weighted_loss(square(x - y), input, *weight, reduction);
  LayerScope op(kMseLoss, {&x, &y});
  Result result = pointwise_result(std::array{&x, &y}, kFloats);
  for (const size_t own : {0, 1}) {
    op.derive(own, {x, y}, [=](const Backward& b) {
      // A hook sees the strides, and those of PyTorch's mse_loss_backward are contiguous.
      return contiguous(2 * (wide(b[own]) - wide(b[1 - own])) * through_reduction(b, reduction));
    });
  }
  return store_reduced_in_place(op, square(x - y), std::move(result.layout), result.dtype,
                                reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
               LossReduction reduction) {
  const std::vector<Tensor> pair = broadcast_tensors(std::array{input, target});
  const Tensor errors = unary<k::Abs>(pair.front() - pair.back());
  return weight ? weighted_loss(errors, input, *weight, reduction) : reduced(errors, reduction);
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
                            LossReduction reduction) {
  // With these bounds of PyTorch's, a probability of 0 or 1 has a finite loss and gradient.
  constexpr double kLeastLogarithm = -100;
  constexpr double kLeastVariance = 1e-12F;
  require_sizes_of_input(input, target, "target");
  require_broadcast(weight, target, "weight");
  require_no_gradient(weight, "weight");
  LayerScope op(kBinaryCrossEntropy, {&input, &target});
  require_dtype_of_input(input, target, "target");
  require_float_input(input);
  require_probabilities(input, "input");
  require_probabilities(target, "target");
  const Operand factor = or_number(weight, 1);
  op.derive(0, {input, target, factor}, [=](const Backward& b) {
    const Tensor p = wide(b[0]);
    return (p - b[1]) / clamp_min((1 - p) * p, kLeastVariance) * b.saved[2] *
           through_reduction(b, reduction);
  });
  op.derive(1, {input, only_checked(target), factor}, [=](const Backward& b) {
    const Tensor p = wide(b[0]);
    return -unary<k::Log>(p / (1 - p)) * b.saved[2] * through_reduction(b, reduction);
  });
  const Tensor p = wide(input);
  const Tensor y = wide(target);
  const Tensor losses = (y - 1) * clamp_min(unary<k::Log1p>(-p), kLeastLogarithm) -
                        y * clamp_min(unary<k::Log>(p), kLeastLogarithm);
  return store_reduced_in_place(op, losses * factor, layout_like(input.layout()), input.dtype(),
                                reduction);
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const OptionalTensor& weight,
                                        const OptionalTensor& pos_weight, LossReduction reduction) {
  require_sizes_of_input(input, target, "target");
  require_no_gradient(weight, "weight");
  require_no_gradient(pos_weight, "pos_weight");
  LayerScope op(kBinaryCrossEntropyWithLogits, {&input, &target});
  require_float_input(input);
  if (!is_floating(target.dtype())) require_dtype_of_input(input, target, "target");
  require_broadcast(weight, target, "weight");
  require_broadcast(pos_weight, target, "pos_weight");
  const Operand factor = or_number(weight, 1);
  const Operand positive = or_number(pos_weight, 1);
  op.check_in_order({tensor_in(pos_weight)});
  op.derive(0, {input, target, factor, positive}, [=](const Backward& b) {
    const Tensor y = wide(b[1]);
    const Tensor pull = y * b.saved[3];
    return ((pull - y + 1) * unary<k::Sigmoid>(wide(b[0])) - pull) * b.saved[2] *
           through_reduction(b, reduction);
  });
  op.derive(1, {input, only_checked(target), factor, positive}, [=](const Backward& b) {
    const Tensor x = wide(b[0]);
    return (log_sigmoid(-x) - log_sigmoid(x) * b.saved[3]) * b.saved[2] *
           through_reduction(b, reduction);
  });
  // PyTorch works in place on a copy of the target, so the result has its dtype and strides.
  const Tensor x = wide(input);
  const Tensor y = wide(target);
  const Tensor rest = 1 - y;
  const Tensor losses = (rest * x - log_sigmoid(x) * (y * positive + rest)) * factor;
  return op.store_as(reduced(losses, reduction),
                     reduction == LossReduction::kNone ? layout_like(target.layout()) : Layout(),
                     target.dtype());
}

}  // namespace tsh

#include "runtime/layers/class_losses.h"

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/statistics.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kNllLoss = {"nll_loss", "NllLossBackward0"};

int class_dim(IntSpan input_sizes) { return input_sizes.size() == 1 ? 0 : 1; }
int64_t class_count(const Tensor& input) { return input.size(class_dim(input.sizes())); }

// The input's sizes without the classes.
DimVector sample_sizes(IntSpan input_sizes) {
  DimVector sizes = input_sizes.first(class_dim(input_sizes));
  sizes.append(input_sizes.subspan(class_dim(input_sizes) + 1));
  return sizes;
}

void check_class_weight(const Tensor& input, const OptionalTensor& weight) {
  if (!weight || (weight->rank() == 1 && weight->numel() == class_count(input))) return;
  throw RuntimeError("{0} classes need a weight of sizes ({0},), not {1}", class_count(input),
                     tuple_text(weight->sizes()));
}

void check_class_indices(const Tensor& input, const Tensor& target) {
  const DimVector wanted = sample_sizes(input.sizes());
  if (!same(target.sizes(), wanted) && !(input.rank() == 1 && same(target.sizes(), DimVector{1}))) {
    const int64_t batch = target.rank() == 0 ? 0 : target.size(0);
    const bool is_other_batch = input.rank() == 1 ? target.rank() == 1 : batch != input.size(0);
    throw Error(
        is_other_batch ? kValueError : kRuntimeError,
        fmt::format(
            "an input of sizes {} needs class indices of sizes {}, but the target has sizes {}\n"
            "help: the classes are the input's dim {}; move them there, or reshape the target",
            tuple_text(input.sizes()), tuple_text(wanted), tuple_text(target.sizes()),
            class_dim(input.sizes())));
  }
  if (target.dtype() != Dtype::kInt64 && !(target.dtype() == Dtype::kUInt8 && input.rank() <= 2)) {
    throw RuntimeError(
        "{} needs an int64 index, not {}, for each target\nhelp: convert with .long()",
        context.operation.name, name_of(target.dtype()));
  }
}

// The class that each sample should have. They keep the class dimension, with size 1.
struct Labels {
  Labels(const Tensor& target, IntSpan input_sizes, int64_t ignore_index)
      : dim(class_dim(input_sizes)),
        classes(
            unsqueeze(reshape(as_dtype(target, Dtype::kInt64), sample_sizes(input_sizes)), dim)),
        is_ignored(eq(classes, ignore_index)) {
    classes = where(is_ignored, 0, classes);
    if (classes.numel() == 0 || classes.device() == Device::kMeta) return;
    for (const Tensor& extreme : {least(classes), greatest(classes)}) {
      const int64_t label = item(extreme).to_int();
      if (label >= 0 && label < input_sizes[dim]) continue;
      throw IndexError(
          "target {} is out of range for {} classes\nhelp: number the classes from 0, or pass "
          "ignore_index={}",
          label, input_sizes[dim], label);
    }
  }

  // Zero for an ignored sample, even if its term is NaN.
  Tensor weighted(const Tensor& terms, const Operand& class_weights) const {
    return where(is_ignored, 0,
                 class_weights.is_tensor() ? terms * take(class_weights.tensor(), classes) : terms);
  }
  Tensor total_weight(const Operand& class_weights, const Tensor& like) const {
    return sum(weighted(ones({}, TensorOptions().like(like)), class_weights), {}, false);
  }

  int dim;
  Tensor classes;
  Tensor is_ignored;
};

// PyTorch's backward refuses two things that its forward pass takes.
void check_for_backward(const Tensor& input, const Tensor& target) {
  if (input.rank() == 4 && !is_contiguous(layout_like(input.layout()))) {
    throw RuntimeError(
        "backward cannot go through nll_loss of images with sizes {} and strides {}\nhelp: give it "
        "input.contiguous()",
        tuple_text(input.sizes()), tuple_text(input.strides()));
  }
  if (input.rank() == 1 && target.rank() == 1 && input.numel() != 1) {
    throw RuntimeError(
        "backward needs a zero-dimensional target for an input of sizes {}\nhelp: pass target[0]",
        tuple_text(input.sizes()));
  }
}

// For an input of 1, 2 or 4 dimensions.
Tensor fused_nll_loss(const Tensor& input, const Tensor& target, const ClassLossOptions& options) {
  LayerScope op(input.rank() == 4 ? kNllLoss.with_backward("NllLoss2DBackward0") : kNllLoss,
                {&input});
  const LossReduction reduction = options.reduction;
  const Operand weight = or_number(options.weight, 1);
  const Labels labels(target, input.sizes(), options.ignore_index);
  const Tensor losses =
      labels.weighted(-wide(gather(input, labels.dim, labels.classes)), wide(weight));
  const Tensor total_weight = labels.total_weight(wide(weight), losses);
  op.derive(0, {only_checked(input), target, weight, total_weight},
            [reduction, ignored = options.ignore_index](const Backward& b) {
              check_for_backward(b[0], b[1]);
              const Labels saved(b[1], b.sizes, ignored);
              Tensor grad = -wide(b.grad);
              if (reduction == LossReduction::kNone) grad = unsqueeze(grad, saved.dim);
              if (reduction == LossReduction::kMean) grad = grad / b[3];
              return scatter(zeros(contiguous_layout(b.sizes), TensorOptions().like(grad)),
                             saved.dim, saved.classes, saved.weighted(grad, wide(b.saved[2])));
            });
  Tensor result =
      reduction == LossReduction::kNone ? select(losses, labels.dim, 0) : sum(losses, {}, false);
  if (reduction == LossReduction::kMean) result = result / total_weight;
  return op.store_as(result, contiguous_layout(result.sizes()), input.dtype());
}

// So that it broadcasts along the classes.
Tensor along_classes(const Tensor& weight, const Tensor& input) {
  DimVector sizes(input.rank(), 1);
  sizes[class_dim(input.sizes())] = weight.numel();
  return view(weight, sizes);
}

Tensor loss_from_probabilities(const Tensor& input, const Tensor& target,
                               const ClassLossOptions& options, double smoothing) {
  if (!is_floating(target.dtype())) {
    throw RuntimeError(
        "a target of the input's sizes {} holds probabilities, so cross_entropy needs floats, not "
        "{}\nhelp: convert with .float(), or give class indices of sizes {}",
        tuple_text(input.sizes()), name_of(target.dtype()),
        tuple_text(sample_sizes(input.sizes())));
  }
  if (options.ignore_index >= 0)
    throw RuntimeError("ignore_index={} needs a target of class indices, not of probabilities",
                       options.ignore_index);
  check_class_weight(input, options.weight);
  const int64_t count = class_count(input);
  const Tensor logs = log_softmax(input, class_dim(input.sizes()));
  Tensor terms =
      logs *
      (smoothing > 0 ? target * (1 - smoothing) + smoothing / static_cast<double>(count) : target);
  if (options.weight) terms = terms * along_classes(*options.weight, input);
  if (options.reduction == LossReduction::kNone)
    return -sum(terms, DimVector{class_dim(input.sizes())}, false);
  const Tensor total = sum(terms, {}, false);
  if (options.reduction == LossReduction::kSum) return -total;
  if (input.numel() == 0) return as_one_step(-fill(total, std::nan("")), input);
  return with_node("DivBackward1", -total / (input.numel() / count));
}

// The loss against a target that gives every class a weight of 1.
Tensor loss_from_all_classes(const Tensor& logs, const Tensor& target,
                             const ClassLossOptions& options) {
  const Labels labels(target, logs.sizes(), options.ignore_index);
  const Tensor terms = options.weight ? logs * along_classes(*options.weight, logs) : logs;
  Tensor losses = -sum(terms, DimVector{labels.dim}, false);
  masked_fill(losses, select(labels.is_ignored, labels.dim, 0), 0, Destination::in_place(losses));
  if (options.reduction == LossReduction::kNone) return losses;
  Tensor total = sum(losses, {}, false);
  if (options.reduction == LossReduction::kSum) return total;
  return total / labels.total_weight(or_number(options.weight, 1), total);
}

}  // namespace

Tensor nll_loss(const Tensor& input, const Tensor& target, const ClassLossOptions& options) {
  if (input.rank() == 0)
    throw ValueError(
        "nll_loss needs an input of sizes (classes,) or (batch, classes, …), but got sizes ()");
  check_class_indices(input, target);
  require_no_gradient(options.weight, "weight");
  // For images, PyTorch only counts the weights.
  if (input.rank() <= 2 || !options.weight || options.weight->numel() != class_count(input))
    check_class_weight(input, options.weight);
  require_float_input(input);
  if (options.weight) require_dtype_of_input(input, *options.weight, "weight");
  if (input.rank() <= 2 || input.rank() == 4) return fused_nll_loss(input, target, options);

  // PyTorch makes images of height 1 out of any other rank.
  const int64_t width = element_count(input.sizes().subspan(2));
  const Tensor loss =
      fused_nll_loss(view(packed(input), DimVector{input.size(0), input.size(1), 1, width}),
                     view(packed(target), DimVector{input.size(0), 1, width}), options);
  return options.reduction == LossReduction::kNone ? view(loss, target.sizes()) : loss;
}

Tensor cross_entropy(const Tensor& input, const Tensor& target, const ClassLossOptions& options,
                     double label_smoothing) {
  if (input.rank() == 0)
    throw IndexError(
        "cross_entropy needs an input of sizes (classes,) or (batch, classes, …), but got sizes "
        "()");
  if (label_smoothing > 1)
    throw RuntimeError("label_smoothing must be from 0 to 1, not {}", label_smoothing);
  if (same(input.sizes(), target.sizes()))
    return loss_from_probabilities(input, target, options, label_smoothing);
  const Tensor logs = log_softmax(input, class_dim(input.sizes()));
  Tensor loss = nll_loss(logs, target, options);
  if (!(label_smoothing > 0)) return loss;
  const double share = label_smoothing / static_cast<double>(class_count(input));
  const Tensor kept = with_node("MulBackward1", loss * (1 - label_smoothing));
  return kept + with_node("MulBackward1", loss_from_all_classes(logs, target, options) * share);
}

}  // namespace tsh

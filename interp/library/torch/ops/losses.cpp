#include "runtime/layers/losses.h"

#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/layers/class_losses.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using OldFlag = std::optional<bool>;

// size_average and reduce are the older way to choose, and win if either is given.
LossReduction reduction_from(OldFlag size_average, OldFlag reduce, std::string_view name) {
  if (reduce == false) return LossReduction::kNone;
  if (size_average || reduce)
    return size_average == false ? LossReduction::kSum : LossReduction::kMean;
  if (name == "none") return LossReduction::kNone;
  if (name == "mean") return LossReduction::kMean;
  if (name == "sum") return LossReduction::kSum;
  throw ValueError(R"(reduction must be "none", "mean" or "sum", not "{}")", name);
}

template <Tensor (*Loss)(const Tensor&, const Tensor&, const OptionalTensor&, LossReduction)>
Tensor distance_loss(const Tensor& x, const Tensor& target, OldFlag size_average, OldFlag reduce,
                     std::string_view reduction, const OptionalTensor& weight) {
  return Loss(x, target, weight, reduction_from(size_average, reduce, reduction));
}

}  // namespace

void declare_loss_ops(OpTable& table) {
  constexpr std::string_view kDistance =
      "input, target, size_average=None, reduce=None, reduction='mean', weight=None";
  table.start_family("Losses");
  table.add(distance_loss<mse_loss>,
            {"mse_loss", kDistance, kComputes, kLayer, "The squared differences.",
             "nn.functional.mse_loss(arange(3.0), ones(3))"});
  table.add(distance_loss<l1_loss>,
            {"l1_loss", kDistance, kComputes, kLayer, "The absolute differences.",
             "nn.functional.l1_loss(arange(3.0), ones(3))"});
  table.add(
      [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, OldFlag size_average,
         int64_t ignore_index, OldFlag reduce, std::string_view reduction) {
        return nll_loss(x, target,
                        {weight, ignore_index, reduction_from(size_average, reduce, reduction)});
      },
      {"nll_loss",
       "input, target, weight=None, size_average=None, ignore_index=-100, reduce=None, "
       "reduction='mean'",
       kComputes, kLayer, "Minus the element of input at each target's class.",
       "nn.functional.nll_loss(eye(2), tensor([0, 0]))"});
  table.add(
      [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, OldFlag size_average,
         int64_t ignore_index, OldFlag reduce, std::string_view reduction, double label_smoothing) {
        return cross_entropy(
            x, target, {weight, ignore_index, reduction_from(size_average, reduce, reduction)},
            label_smoothing);
      },
      {"cross_entropy",
       "input, target, weight=None, size_average=None, ignore_index=-100, reduce=None, "
       "reduction='mean', label_smoothing=0.0",
       kComputes, kLayer,
       "nll_loss of log_softmax. target holds class indices, or probabilities of the input's "
       "sizes.",
       "nn.functional.cross_entropy(eye(2), tensor([0, 0]))"});
  table.add(
      [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, OldFlag size_average,
         OldFlag reduce, std::string_view reduction) {
        return binary_cross_entropy(x, target, weight,
                                    reduction_from(size_average, reduce, reduction));
      },
      {"binary_cross_entropy",
       "input, target, weight=None, size_average=None, reduce=None, reduction='mean'", kComputes,
       kLayer, "The cross entropy between probabilities of yes or no.",
       "nn.functional.binary_cross_entropy(tensor([0.9, 0.2]), tensor([1.0, 0.0]))"});
  table.add(
      [](const Tensor& x, const Tensor& target, const OptionalTensor& weight, OldFlag size_average,
         OldFlag reduce, std::string_view reduction, const OptionalTensor& pos_weight) {
        return binary_cross_entropy_with_logits(x, target, weight, pos_weight,
                                                reduction_from(size_average, reduce, reduction));
      },
      {"binary_cross_entropy_with_logits",
       "input, target, weight=None, size_average=None, reduce=None, reduction='mean', "
       "pos_weight=None",
       kComputes, kLayer, "binary_cross_entropy of sigmoid(input), without its overflow.",
       "nn.functional.binary_cross_entropy_with_logits(tensor([2.0, -1.0]), tensor([1.0, 0.0]))"});
}

}  // namespace tsh::interp

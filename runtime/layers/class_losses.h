#pragma once

// Losses over classes, which lie along dim 1 of the input, or along its only dimension.

#include "runtime/layers/losses.h"

namespace tsh {

struct ClassLossOptions {
  OptionalTensor weight;  // Of each class.
  int64_t ignore_index;   // A target that does not count.
  LossReduction reduction;
};

Tensor nll_loss(const Tensor& input, const Tensor& target, const ClassLossOptions& options);
// A target of the input's sizes holds probabilities, and any other holds class indices.
Tensor cross_entropy(const Tensor& input, const Tensor& target, const ClassLossOptions& options,
                     double label_smoothing);

}  // namespace tsh

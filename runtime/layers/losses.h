#pragma once

// Losses that compare each element of the input with the same element of the target.

#include "runtime/layers/layer_scope.h"

namespace tsh {

enum class LossReduction : uint8_t { kNone, kMean, kSum };

// With a weight, the mean of these two divides by its sum.
Tensor mse_loss(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
                LossReduction reduction);
Tensor l1_loss(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
               LossReduction reduction);

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
                            LossReduction reduction);
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const OptionalTensor& weight,
                                        const OptionalTensor& pos_weight, LossReduction reduction);

}  // namespace tsh

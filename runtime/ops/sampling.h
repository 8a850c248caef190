#pragma once

// Draws from distributions whose parameters may be tensors.

#include "runtime/core/operand.h"
#include "runtime/ops/random.h"

namespace tsh {

// At least one of the parameters is a tensor.
Tensor normal(const Operand& mean, const Operand& deviation,
              RandomStream& stream = default_stream(), Destination into = {});
Tensor normal_of_sizes(double mean, double deviation, IntSpan sizes, RandomStream& stream,
                       const TensorOptions& options, Destination into = {});

// `count` positions in each row of `weights`, each as likely as its share of the row's sum.
Tensor multinomial(const Tensor& weights, int64_t count, bool replacement,
                   RandomStream& stream = default_stream(), Destination into = {});

}  // namespace tsh

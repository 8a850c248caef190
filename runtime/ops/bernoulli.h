#pragma once

// Random zeros and ones. `p` is the probability of a one: a number, or a tensor that broadcasts.

#include "runtime/core/operand.h"
#include "runtime/ops/random.h"

namespace tsh {

// With the sizes and the dtype of `model`.
Tensor bernoulli(const Tensor& model, const Operand& p, RandomStream& stream = default_stream(),
                 Destination into = {});
Tensor fill_bernoulli(const Tensor& destination, const Operand& p,
                      RandomStream& stream = default_stream());

}  // namespace tsh

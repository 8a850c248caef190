#pragma once

// The short path of a pointwise operation, for the usual call: tensors of one dtype and one set of
// sizes, or a tensor and a number that its dtype absorbs. Nothing is promoted, broadcast or
// recorded for autograd.

#include <span>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

enum class Uniformity : uint8_t {
  kNone,     // The call needs the general path.
  kStrided,  // In place, so that there is no layout to choose for a result.
  kFlat,     // Every tensor is contiguous.
};

Uniformity uniformity_of(int functor, std::span<const Operand> operands, const Destination& into);

// As pointwise(). `uniformity` is not kNone.
Tensor uniform_pointwise(int functor, std::span<const Operand> operands, const Destination& into,
                         Uniformity uniformity);

}  // namespace tsh

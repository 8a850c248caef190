#pragma once

#include <span>

#include "runtime/autograd/recorder.h"

namespace tsh {

// States the derivatives of the member of Functors at index `functor`, and names its node.
void derive_pointwise(Recorder& recorder, int functor, std::span<const Operand> operands);

}  // namespace tsh

#pragma once

// Each pointwise functor as an operation: its OpInfo, from the functor's traits, and its
// derivatives.

#include <span>

#include "kernels/common/functors.h"
#include "runtime/gate/op_scope.h"

namespace tsh {

struct PointwiseOp {
  OpInfo info;
  DtypeSet accepted;
  kernels::Traits traits;

  bool has(kernels::Traits trait) const { return (traits & trait) != 0; }
};

// By position in kernels::Functors.
extern const std::array<PointwiseOp, kernels::Functors::kSize> kPointwiseOps;

void derive_pointwise(Recorder& op, int functor, std::span<const Operand> operands);

}  // namespace tsh

#pragma once

// The short path of a pointwise operation, for the usual call: contiguous tensors of one dtype and
// one set of sizes, and numbers that the dtype absorbs. Nothing is promoted, broadcast or recorded
// for autograd, and the loop is one row.

#include <optional>
#include <span>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

// As pointwise(), or nothing if the call is of another kind.
std::optional<Tensor> try_uniform_pointwise(int functor, std::span<const Operand> operands,
                                            const Destination& into);

}  // namespace tsh

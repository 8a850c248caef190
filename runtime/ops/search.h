#pragma once

// Finding values among others, by bisection.

#include <optional>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

struct SearchOptions {
  bool right = false;  // A value goes after its equals, and not before them.
  bool out_int32 = false;
  std::optional<Tensor> sorter;  // The positions that would sort the sequence.
};

// Where each of `values` would go in the last dimension of `sequence`. Unless that is a vector,
// their leading dimensions are the same.
Tensor searchsorted(const Tensor& sequence, const Operand& values, const SearchOptions& options,
                    Destination into = {});
// At least one of the two is a tensor.
Tensor isin(const Operand& elements, const Operand& candidates, bool invert, Destination into = {});

}  // namespace tsh

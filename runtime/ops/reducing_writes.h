#pragma once

// What scatter_reduce and index_reduce have in common: all but their selections.

#include <string_view>

#include "runtime/ops/selection.h"

namespace tsh {

// Reduces each selected element of `input` with the `values` that are sent to it. `reduce` is
// "sum", "prod", "mean", "amax" or "amin". Unless `include_self`, the element itself takes no part.
Tensor reduce_selection(const IndexedCall& call, const Tensor& input, const Selector& select,
                        const Tensor& values, std::string_view reduce, bool include_self,
                        const Destination& into);

}  // namespace tsh

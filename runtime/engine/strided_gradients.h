#pragma once

// Gradients between two layouts of one storage.

#include "runtime/graph/node.h"

namespace tsh::autograd {

// Adds `grad` to the elements that `part` picks of the storage of `buffer`, which is contiguous. An
// element that several indices pick gets all their gradients.
void add_to_part(const Tensor& buffer, const Layout& part, const Tensor& grad);

// The gradient of an edge's input, given that of its result. For kPart, use add_to_part.
Tensor strided_gradient(const StridedEdge& edge, const Tensor& grad);

// Sums over the dimensions that broadcasting from `sizes` added or stretched.
Tensor sum_to(const Tensor& grad, IntSpan sizes);

[[noreturn]] void refuse_misfit(IntSpan gradient, IntSpan tensor);

}  // namespace tsh::autograd

#pragma once

// How gradients are added up, and end in .grad.

#include "runtime/graph/node.h"

namespace tsh::autograd {

// Either may be sparse.
Tensor sum_of(const Tensor& a, const Tensor& b);
// Whether nothing else can see the elements.
bool is_private(const Tensor& tensor);

// The first .grad of a leaf. PyTorch takes over a tensor that has the leaf's strides and no other
// handle. That may be a view, and then .grad shares memory with another gradient.
Tensor as_first_grad(const Tensor& leaf, const Tensor& grad);
// If the leaf has no .grad yet, `grad` comes from as_first_grad.
void add_to_leaf(const Tensor& leaf, const Tensor& grad);
// The next .grad of a tensor that retains it.
Tensor retained_grad(const State& state, const Tensor& grad);

}  // namespace tsh::autograd

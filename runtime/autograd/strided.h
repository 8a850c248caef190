#pragma once

// Gradients between two layouts of one storage.

#include "runtime/core/tensor.h"

namespace tsh::autograd {

// Adds `grad` to the elements that `part` picks of the storage of `buffer`, which is contiguous. An
// element that several indices pick gets all their gradients.
void add_to_part(const Tensor& buffer, const Layout& part, const Tensor& grad);

// The gradient of a tensor laid out as `input`, given that of one laid out as `seen`.
Tensor as_strided_gradient(const Tensor& grad, const Layout& input, const Layout& seen);

// `grad` belongs to `whole`. These give it without the elements of `part`, and those alone.
Tensor gradient_outside(const Tensor& grad, const Layout& whole, const Layout& part);
Tensor gradient_inside(const Tensor& grad, const Layout& whole, const Layout& part);

// Sums over the dimensions that broadcasting from `sizes` added or stretched.
Tensor sum_to(const Tensor& grad, IntSpan sizes);

[[noreturn]] void refuse_misfit(IntSpan gradient, IntSpan tensor);

// Whether `part` stays inside the stretch of storage that `whole` spans.
inline bool lies_within(const Layout& part, const Layout& whole) {
  return part.offset >= whole.offset && part.end_offset() <= whole.end_offset();
}

}  // namespace tsh::autograd

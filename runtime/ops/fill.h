#pragma once

// Writing one value to many elements.

#include "runtime/core/operand.h"
#include "runtime/core/scalar.h"
#include "runtime/gate/op_scope.h"

namespace tsh {

// A tensor `value` must be zero-dimensional.
Tensor fill(const Tensor& destination, const Operand& value);
Tensor fill_zeros(const Tensor& destination);
// `destination[...] = value`, which unlike fill_ refuses an expanded tensor.
Tensor assign_number(const Tensor& destination, Scalar value);
Tensor fill_diagonal(const Tensor& destination, Scalar value, bool wrap);
Tensor masked_fill(const Tensor& input, const Tensor& mask, const Operand& value,
                   Destination into = {});

// The inputs of `op` are the filled tensor and the value, which has one element.
void derive_masked_fill(OpScope& op, const Tensor& mask);

// Refuses a mask that is not bool.
void check_mask(const Tensor& mask);
// `value` as an element of a tensor that is filled with it. Refuses one that does not fit.
Element fill_element(Scalar value, Dtype dtype, int64_t numel);
// The number that a fill's `value` stands for, in a tensor on `device`.
Scalar fill_value(const Operand& value, Device device);

// For kernels that the gate runs.
void fill_elements(kernels::Backend& backend, const kernels::StridedView& view, Element element);
inline void zero_elements(kernels::Backend& backend, const kernels::StridedView& view) {
  fill_elements(backend, view, {0, view.dtype});
}

}  // namespace tsh

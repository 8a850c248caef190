#pragma once

// The views of complex tensors: as pairs of floats, of one part, and with lazy signs.

#include "runtime/core/tensor.h"

namespace tsh {

// Counts in floats, and has a last dimension for the two parts.
Layout layout_of_parts(const Layout& complex);

Tensor view_as_real(const Tensor& input);
Tensor view_as_complex(const Tensor& input);

// These three return a real tensor itself.
Tensor real(const Tensor& input);
Tensor conj(const Tensor& input);
// A view with those signs changed, or the input itself for none.
Tensor flip_signs(const Tensor& input, Signs signs);

Tensor imag(const Tensor& input);
Tensor conjugate_transpose(const Tensor& input);  // H
Tensor adjoint(const Tensor& input);              // mH

// A copy that holds the signs which the input shows, or the input itself if that bit is not set.
Tensor resolve_conj(const Tensor& input);
Tensor resolve_neg(const Tensor& input);
Tensor resolve_signs(const Tensor& input);

// For an operation that would show the stored signs. Refuses a tensor with either bit set.
void require_resolved(const Tensor& tensor);

}  // namespace tsh

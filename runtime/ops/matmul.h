#pragma once

#include "runtime/gate/op_scope.h"

namespace tsh {

Tensor matmul(const Tensor& left, const Tensor& right, Destination into = {});

// matmul for fixed ranks, without broadcasting.
Tensor dot(const Tensor& left, const Tensor& right, Destination into = {});
Tensor mv(const Tensor& left, const Tensor& right, Destination into = {});
Tensor mm(const Tensor& left, const Tensor& right, Destination into = {});
Tensor bmm(const Tensor& left, const Tensor& right, Destination into = {});

Tensor outer(const Tensor& left, const Tensor& right, Destination into = {});

// For scale * mm(left, right), where those are the inputs of `op` at `first` and the next.
void derive_matrix_product(OpScope& op, size_t first, const Tensor& left, const Tensor& right,
                           Scalar scale = 1);

}  // namespace tsh

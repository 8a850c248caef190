#pragma once

// What dense operations hand over to when they meet a sparse tensor. A sparse tensor's gradient
// may arrive dense or sparse, so each derivative here takes both.

#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"

namespace tsh::sparse {

constexpr OpInfo op_info(std::string_view name, std::string_view backward,
                         Gradient gradient = Gradient::kDerived) {
  return {.name = name, .backward = backward, .gradient = gradient, .if_sparse = IfSparse::kAccept};
}

inline bool is_sparse(const Operand& operand) {
  return operand.is_tensor() && operand.tensor().is_sparse();
}

// Takes +, -, * by a dense tensor, and * and / by a number, and refuses the rest.
Tensor pointwise(int functor, std::span<const Operand> operands, const Destination& into);
Tensor add(const Operand& input, const Operand& other, Scalar alpha, const Destination& into);
Tensor sub(const Operand& input, const Operand& other, Scalar alpha, const Destination& into);
// torch.sparse.sum, and x.sum(), which differs in its node, its gradient and its integers.
Tensor sum(const Tensor& input, ReducedDims dims, std::optional<Dtype> dtype);
Tensor sum_as_method(const Tensor& input, ReducedDims dims, bool keepdim,
                     std::optional<Dtype> dtype, const Destination& into);

// torch.sparse.mm gives a sparse factor a sparse gradient, and matmul a dense one.
Tensor mm(const Tensor& left, const Tensor& right);
Tensor matmul(const Tensor& left, const Tensor& right, const Destination& into);

// unsqueeze(vector, 0), for a product.
Tensor as_row(const Tensor& vector);

// Runs inside the scope of the dense operation.
Tensor transpose(const Tensor& input, int dim0, int dim1, const Destination& into);
Tensor cat(std::span<const Tensor> tensors, int64_t dim, const Destination& into);

}  // namespace tsh::sparse

#pragma once

// Pointwise operations that are one node in PyTorch, but need no functor here, as others can
// compute their values. Each opens an OpScope, states its derivative, and ends in store_formula.

#include <functional>
#include <initializer_list>

#include "runtime/gate/op_scope.h"

namespace tsh {

// An empty `backward` means that PyTorch has no derivative.
constexpr OpInfo formula_op(std::string_view name, std::string_view backward,
                            OutDtype out_dtype = OutDtype::kCastable,
                            IfSparse if_sparse = IfSparse::kNotImplemented) {
  return {name,
          backward,
          {.effect = Effect::kPointwise, .out_dtype = out_dtype, .uses_every_element = true},
          Gradient::kDerived,
          backward.empty() ? OutWithGrad::kRecordWithoutDerivative : OutWithGrad::kRefuse,
          if_sparse};
}

// The dtype in which the operands meet. The first refuses one outside `accepted`, and the second
// takes the default float for integers and bools.
Dtype dtype_among(DtypeSet accepted, std::initializer_list<Operand> operands);
Dtype float_dtype_for(std::initializer_list<Operand> operands);

// Refuses any other dtype. PyTorch's operations differ in the class of that error.
void require_floats(Dtype dtype, const ErrorClass& error = kRuntimeError);

// PyTorch makes a few results with empty_like, whose strides differ from a pointwise loop's for an
// expanded input and along dimensions of size 1.
enum class ResultStrides : uint8_t { kPointwise, kLikeInput };

// The formula is given the operands as tensors in the arithmetic dtype of `dtype`, and must not
// write to them. The result has `dtype`, or is bool if the formula's is.
Tensor store_formula(OpScope& op, const Tensor& input, Dtype dtype,
                     const std::function<Tensor(const Tensor&)>& formula,
                     ResultStrides strides = ResultStrides::kPointwise);
Tensor store_formula(OpScope& op, const Operand& input, const Operand& other, Dtype dtype,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& formula);

}  // namespace tsh

#pragma once

#include <span>
#include <variant>

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// An argument that may be a tensor or a Python number. A number needs no tensor made for it.
class Operand {
 public:
  Operand(Tensor tensor) : value_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> Number>
  Operand(Number number) : value_(Scalar(number)) {}

  bool is_tensor() const { return value_.index() == 0; }
  const Tensor& tensor() const { return std::get<Tensor>(value_); }
  Scalar number() const { return std::get<Scalar>(value_); }
  Dtype dtype() const { return is_tensor() ? tensor().dtype() : number().natural_dtype(); }

 private:
  std::variant<Tensor, Scalar> value_;
};

// Tensors with dimensions outrank zero-dimensional ones, and those outrank numbers, unless the
// lower-ranked dtype is of a higher kind.
Dtype result_type(std::span<const Operand> operands);

}  // namespace tsh

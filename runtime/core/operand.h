#pragma once

#include <span>

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// An argument that may be a tensor or a Python number. A number needs no tensor made for it.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> Number>
  Operand(Number number) : number_(number) {}

  bool is_tensor() const { return !tensor_.is_null(); }
  const Tensor& tensor() const {
    if (!is_tensor()) fail_wrong_kind();
    return tensor_;
  }
  Scalar number() const {
    if (is_tensor()) fail_wrong_kind();
    return number_;
  }
  Dtype dtype() const { return is_tensor() ? tensor_.dtype() : number_.natural_dtype(); }

 private:
  [[noreturn]] static void fail_wrong_kind();

  // Not a std::variant, whose copies and destructor cost a tenth of a small operation.
  Tensor tensor_{Ref<TensorImpl>()};
  Scalar number_;
};

// PyTorch's result_type. Tensors with dimensions decide the dtype ahead of zero-dimensional ones,
// and those ahead of numbers, unless the later dtype is of a higher Category.
Dtype result_type(std::span<const Operand> operands);

}  // namespace tsh

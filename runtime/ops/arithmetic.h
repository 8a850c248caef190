#pragma once

// Operators for tensors, so that a derivative reads as its formula.

#include "runtime/ops/pointwise.h"

namespace tsh {

inline Tensor operator-(const Tensor& a) { return unary<kernels::Negate>(a); }
inline Tensor operator+(const Operand& a, const Operand& b) { return binary<kernels::Add>(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) {
  return binary<kernels::Subtract>(a, b);
}
inline Tensor operator*(const Operand& a, const Operand& b) {
  return binary<kernels::Multiply>(a, b);
}
inline Tensor operator/(const Operand& a, const Operand& b) {
  return binary<kernels::Divide>(a, b);
}

inline Tensor eq(const Operand& a, const Operand& b) { return binary<kernels::Equal>(a, b); }
inline Tensor lt(const Operand& a, const Operand& b) { return binary<kernels::Less>(a, b); }
inline Tensor le(const Operand& a, const Operand& b) { return binary<kernels::LessEqual>(a, b); }
inline Tensor both(const Tensor& a, const Tensor& b) { return binary<kernels::LogicalAnd>(a, b); }
inline Tensor either(const Tensor& a, const Tensor& b) { return binary<kernels::LogicalOr>(a, b); }

}  // namespace tsh

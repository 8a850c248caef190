#pragma once

// The operators of arrays and of NumPy's scalars. Each returns absent for an operand of another
// kind.

#include "interp/library/numpy/array.h"
#include "interp/syntax/operators.h"

namespace tsh::interp::numpy {

Value array_unary(UnaryOp op, const Value& operand);
Value array_absolute(const Value& operand);
Value array_binary(BinaryOp op, const Value& left, const Value& right);
Value array_in_place(BinaryOp op, const Value& array, const Value& right);
Value array_comparison(CompareOp op, const Value& left, const Value& right);

// The values in a dtype that the runtime computes in. The wide unsigned integers become int64,
// which is exact for whatever wraps. Where the order of numbers matters, a uint64 must fit.
Tensor computable_values(const Array& array, Dtype dtype, bool needs_order);

}  // namespace tsh::interp::numpy

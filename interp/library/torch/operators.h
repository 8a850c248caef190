#pragma once

// Python's operators on tensors. Each gives absent for an operand that is no tensor or number.

#include "interp/syntax/operators.h"
#include "interp/values/value.h"

namespace tsh::interp {

Value apply_unary(UnaryOp op, const Value& tensor);
Value apply_binary(BinaryOp op, const Value& left, const Value& right);
Value apply_in_place(BinaryOp op, const Value& tensor, const Value& right);
Value apply_comparison(CompareOp op, const Value& left, const Value& right);

}  // namespace tsh::interp

#pragma once

// Python's operators on tensors. Each gives absent for an operand that is no tensor or number.

#include <string_view>
#include <utility>

#include "interp/syntax/operators.h"
#include "interp/values/value.h"

namespace tsh::interp {

Value apply_unary(UnaryOp op, const Value& tensor);
Value apply_binary(BinaryOp op, const Value& left, const Value& right);
Value apply_in_place(BinaryOp op, const Value& tensor, const Value& right);
Value apply_comparison(CompareOp op, const Value& left, const Value& right);

// The operation's name and its functor.
std::pair<std::string_view, int> comparison_for(CompareOp op);

}  // namespace tsh::interp

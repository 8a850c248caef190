#include "interp/library/torch/operators.h"

#include "interp/library/torch/convert.h"
#include "runtime/base/error.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pointwise.h"

namespace tsh::interp {
namespace {

namespace k = kernels;

[[gnu::always_inline]] inline Operand operand(const Value& value) {
  return Parameter<Operand>::from({&value, 1});
}

[[gnu::always_inline]] inline bool are_operands(const Value& left, const Value& right) {
  return Parameter<Operand>::accepts(left) && Parameter<Operand>::accepts(right);
}

// By BinaryOp: the names of the operations behind `a + b` and `a += b`.
constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kNames = {{
    {"add", "add_"},
    {"sub", "sub_"},
    {"mul", "mul_"},
    {"div", "div_"},
    {"floor_divide", "floor_divide_"},
    {"remainder", "remainder_"},
    {"pow", "pow_"},
    {"matmul", "matmul"},
    {"bitwise_left_shift", "bitwise_left_shift_"},
    {"bitwise_right_shift", "bitwise_right_shift_"},
    {"bitwise_and", "bitwise_and_"},
    {"bitwise_or", "bitwise_or_"},
    {"bitwise_xor", "bitwise_xor_"},
}};

Tensor compute(BinaryOp op, const std::array<Operand, 2>& operands, const Destination& into) {
  const auto& [a, b] = operands;
  const auto& [plain, in_place] = kNames[static_cast<size_t>(op)];
  begin_operation(into.is_fresh() ? plain : in_place);
  // clang-format off
  switch (op) {
    case BinaryOp::kAdd: return pointwise(kFunctor<k::Add>, operands, into);
    case BinaryOp::kSubtract: return sub(a, b, 1, into);
    // Tensor.__rmul__ computes `x * number`, in which a 16-bit x does not round the number.
    case BinaryOp::kMultiply: return a.is_tensor() ? pointwise(kFunctor<k::Multiply>, operands, into)
                                                   : tsh::binary<k::Multiply>(b, a);
    case BinaryOp::kDivide: break;
    case BinaryOp::kFloorDivide: return pointwise(kFunctor<k::FloorDivide>, operands, into);
    case BinaryOp::kModulo: return pointwise(kFunctor<k::Remainder>, operands, into);
    case BinaryOp::kPower: return pow(a, b, into);
    case BinaryOp::kMatmul: return matmul(a.tensor(), b.tensor());
    case BinaryOp::kShiftLeft: return pointwise(kFunctor<k::ShiftLeft>, operands, into);
    case BinaryOp::kShiftRight: return pointwise(kFunctor<k::ShiftRight>, operands, into);
    case BinaryOp::kAnd: return pointwise(kFunctor<k::BitwiseAnd>, operands, into);
    case BinaryOp::kOr: return pointwise(kFunctor<k::BitwiseOr>, operands, into);
    case BinaryOp::kXor: return pointwise(kFunctor<k::BitwiseXor>, operands, into);
  }
  // clang-format on
  if (a.is_tensor()) return pointwise(kFunctor<k::Divide>, operands, into);
  // Tensor.__rtruediv__ multiplies by the reciprocal. Dividing could differ in the last bit.
  return tsh::binary<k::Multiply>(tsh::unary<k::Reciprocal>(b.tensor()), a);
}

}  // namespace

Value apply_unary(UnaryOp op, const Value& tensor) {
  const Tensor input = as_tensor(tensor);
  if (op == UnaryOp::kMinus) {
    begin_operation("neg");
    return to_value(tsh::unary<k::Negate>(input));
  }
  if (op == UnaryOp::kPlus) {
    if (input.dtype() == Dtype::kBool)
      throw NotImplementedError("unary + is not defined for bool\nhelp: convert with .int()");
    return tensor;
  }
  if (is_inexact(input.dtype())) {
    throw TypeError("~ needs integers or bools, not {}\nhelp: compare to get a mask",
                    name_of(input.dtype()));
  }
  begin_operation("bitwise_not");
  return to_value(bitwise_not(input));
}

Value apply_binary(BinaryOp op, const Value& left, const Value& right) {
  if (!are_operands(left, right) ||
      (op == BinaryOp::kMatmul && (!is_tensor(left) || !is_tensor(right))))
    return {};
  return to_value(compute(op, {operand(left), operand(right)}, {}));
}

Value apply_in_place(BinaryOp op, const Value& tensor, const Value& right) {
  if (!are_operands(tensor, right) || op == BinaryOp::kMatmul) return {};
  const std::array operands = {operand(tensor), operand(right)};
  return to_value(compute(op, operands, Destination::in_place(operands[0].tensor())));
}

std::pair<std::string_view, int> comparison_for(CompareOp op) {
  static constexpr std::array<std::pair<std::string_view, int>, 6> kComparisons = {{
      {"eq", kFunctor<k::Equal>},
      {"ne", kFunctor<k::NotEqual>},
      {"lt", kFunctor<k::Less>},
      {"le", kFunctor<k::LessEqual>},
      {"gt", kFunctor<k::Greater>},
      {"ge", kFunctor<k::GreaterEqual>},
  }};
  return kComparisons[static_cast<size_t>(op)];
}

Value apply_comparison(CompareOp op, const Value& left, const Value& right) {
  if (!are_operands(left, right)) return {};
  const auto [name, comparison] = comparison_for(op);
  begin_operation(name);
  return to_value(pointwise(comparison, std::array{operand(left), operand(right)}, {}));
}

}  // namespace tsh::interp

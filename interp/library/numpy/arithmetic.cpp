#include "interp/library/numpy/arithmetic.h"

#include <algorithm>
#include <array>
#include <vector>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/ufunc_result.h"
#include "interp/library/torch/operators.h"
#include "interp/values/protocol.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"

namespace tsh::interp::numpy {
namespace {

namespace k = kernels;

// By BinaryOp.
constexpr auto kUfuncNames = std::to_array<std::string_view>(
    {"add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", "matmul",
     "left_shift", "right_shift", "bitwise_and", "bitwise_or", "bitwise_xor"});

// Two operands. One of Python's own numbers has no dtype until it meets the other.
class Pair {
 public:
  Pair(const Value& left, const Value& right) : values_{left, right} {
    for (Value& value : values_) {
      if (!python_number_in(value)) value = as_array(value);
    }
  }

  bool has_number() const { return !is_array(values_[0]) || !is_array(values_[1]); }

  Dtype common() const {
    if (is_array(values_[0]) == is_array(values_[1])) return promote(dtype_of(0), dtype_of(1));
    const size_t strong = is_array(values_[0]) ? 0 : 1;
    return promote_with_number(dtype_of(strong), dtype_of(1 - strong));
  }

  std::vector<Ref<Array>> arrays(Dtype for_numbers) const {
    std::vector<Ref<Array>> all;
    for (const Value& value : values_)
      all.push_back(as_array(value, is_array(value) ? std::nullopt : std::optional(for_numbers)));
    return all;
  }

 private:
  Dtype dtype_of(size_t i) const {
    return is_array(values_[i]) ? values_[i].as<Array>().dtype()
                                : default_dtype(as_scalar(values_[i]));
  }

  std::array<Value, 2> values_;
};

bool is_bitwise(BinaryOp op) { return op >= BinaryOp::kShiftLeft; }

// The dtype of the loop that NumPy picks.
Dtype loop_dtype(BinaryOp op, Dtype common) {
  using enum BinaryOp;
  if (op == kDivide) return is_inexact(common) ? common : Dtype::kFloat64;
  const bool floors = op == kFloorDivide || op == kModulo;
  if ((is_bitwise(op) && is_inexact(common)) || (floors && is_complex(common)) ||
      (op == kSubtract && common == Dtype::kBool)) {
    throw TypeError("{} is not defined for {}\nhelp: convert with astype", spelling(op),
                    name_of(common));
  }
  const bool needs_numbers = floors || op == kPower || op == kShiftLeft || op == kShiftRight;
  return common == Dtype::kBool && needs_numbers ? Dtype::kInt8 : common;
}

// NumPy gives 0 for an integer that is divided by zero.
template <typename F>
Tensor floored(const Tensor& a, const Tensor& b) {
  if (is_floating(a.dtype())) return tsh::binary<F>(a, b);
  return where(eq(b, 0), 0, tsh::binary<F>(a, where(eq(b, 0), 1, b)));
}

// Even a zero has the divisor's sign.
Tensor remainder_of(const Tensor& a, const Tensor& b) {
  const Tensor rest = floored<k::Remainder>(a, b);
  return where(eq(rest, 0), as_dtype(where(lt(b, 0), -0.0, 0.0), rest.dtype()), rest);
}

Tensor raised(const Tensor& base, const Tensor& exponent) {
  if (!is_inexact(base.dtype()) && !item(any(lt(exponent, 0), {}, false)).equals(0))
    throw ValueError(
        "integers cannot be raised to a negative power\nhelp: convert with astype(float)");
  return pow(base, exponent);
}

Tensor multiplied(const Tensor& a, const Tensor& b) {
  const Dtype dtype = a.dtype() == Dtype::kBool ? Dtype::kInt64 : a.dtype();
  try {
    return matmul(as_dtype(a, dtype), as_dtype(b, dtype));
  } catch (const RuntimeError& error) {
    throw ValueError("{}", error.what());
  }
}

Tensor computed(BinaryOp op, const Tensor& a, const Tensor& b) {
  if (op != BinaryOp::kMatmul) broadcast_shapes(a.sizes(), b.sizes());
  // clang-format off
  switch (op) {
    case BinaryOp::kAdd: return a + b;
    case BinaryOp::kSubtract: return a - b;
    case BinaryOp::kMultiply: return a * b;
    case BinaryOp::kDivide: return a / b;
    case BinaryOp::kFloorDivide: return floored<k::FloorDivide>(a, b);
    case BinaryOp::kModulo: return remainder_of(a, b);
    case BinaryOp::kPower: return raised(a, b);
    case BinaryOp::kMatmul: return multiplied(a, b);
    case BinaryOp::kShiftLeft: return tsh::binary<k::ShiftLeft>(a, b);
    case BinaryOp::kShiftRight: return tsh::binary<k::ShiftRight>(a, b);
    case BinaryOp::kAnd: return tsh::binary<k::BitwiseAnd>(a, b);
    case BinaryOp::kOr: return tsh::binary<k::BitwiseOr>(a, b);
    case BinaryOp::kXor: break;
  }
  // clang-format on
  return tsh::binary<k::BitwiseXor>(a, b);
}

Computed ufunc(BinaryOp op, const Value& left, const Value& right) {
  using enum BinaryOp;
  begin_operation(kUfuncNames[static_cast<size_t>(op)]);
  const Pair pair(left, right);
  const Dtype dtype = loop_dtype(op, pair.common());
  std::vector<Ref<Array>> inputs = pair.arrays(dtype);
  const bool needs_order = op == kFloorDivide || op == kModulo || op == kPower || op == kShiftRight;
  Tensor values = computed(op, computable_values(*inputs[0], dtype, needs_order),
                           computable_values(*inputs[1], dtype, needs_order));
  return {std::move(values), dtype, std::move(inputs), dtype, op != kMatmul};
}

template <typename Compute>
Value mapped(std::string_view name, const Value& operand, Compute compute) {
  begin_operation(name);
  const Ref<Array> array = as_array(operand);
  const Tensor values =
      compute(computable_values(*array, array->dtype(), false), kind_of(array->dtype()));
  return fresh_result(
      {values, is_storage_only(array->dtype()) ? array->dtype() : values.dtype(), {array}});
}

template <BinaryOp Op>
Value call_ufunc(const Bound& args) {
  const auto operand = [&](size_t i) {
    return is_tensor(args[i]) ? as_array_unless_tensor(args[i]) : args[i];
  };
  return deliver_result(ufunc(Op, operand(0), operand(1)), args[2]);
}

constexpr std::string_view kUfunc = "x1, x2, /, out=None";

constexpr auto kArithmetic = std::to_array<Definition>({
    {Form::kFunction, "add", kUfunc, call_ufunc<BinaryOp::kAdd>},
    {Form::kFunction, "subtract", kUfunc, call_ufunc<BinaryOp::kSubtract>},
    {Form::kFunction, "multiply", kUfunc, call_ufunc<BinaryOp::kMultiply>},
    {Form::kFunction, "divide", kUfunc, call_ufunc<BinaryOp::kDivide>},
});

}  // namespace

Definitions arithmetic_functions() { return kArithmetic; }

Tensor computable_values(const Array& array, Dtype dtype, bool needs_order) {
  Tensor values = values_of(array, dtype);
  if (!is_storage_only(dtype)) return values;
  Tensor wide = as_dtype(values, Dtype::kInt64);
  if (needs_order && !item(any(lt(wide, 0), {}, false)).equals(0))
    throw MissingFeature<kOverflowError>("tensorsh leaves out {} for a uint64 of 2**63 or more",
                                         context.operation.name);
  return wide;
}

Value array_unary(UnaryOp op, const Value& operand) {
  const std::string_view name = op == UnaryOp::kMinus  ? "negative"
                                : op == UnaryOp::kPlus ? "positive"
                                                       : "invert";
  return mapped(name, operand, [&](const Tensor& x, char kind) {
    if (op == UnaryOp::kInvert ? is_inexact(x.dtype()) : kind == 'b')
      throw Error(op == UnaryOp::kPlus ? kUFuncTypeError : kTypeError,
                  fmt::format("unary {} is not defined for {}\nhelp: convert with astype",
                              spelling(op), name_of(x.dtype())));
    return op == UnaryOp::kMinus ? -x : op == UnaryOp::kPlus ? x : bitwise_not(x);
  });
}

Value array_absolute(const Value& operand) {
  return mapped("absolute", operand, [](const Tensor& x, char kind) {
    return kind == 'b' || kind == 'u' ? x : tsh::unary<k::Abs>(x);
  });
}

Value array_binary(BinaryOp op, const Value& left, const Value& right) {
  if (!is_array_like(left) || !is_array_like(right)) return {};
  return fresh_result(ufunc(op, left, right));
}

Value array_in_place(BinaryOp op, const Value& array, const Value& right) {
  return is_array_like(right) ? store_result(ufunc(op, array, right), array) : Value();
}

Value array_comparison(CompareOp op, const Value& left, const Value& right) {
  if (!is_array_like(left) || !is_array_like(right)) return {};
  const auto& [name, functor] = comparison_for(op);
  begin_operation(name);
  const Pair pair(left, right);
  // An integer is compared by its value, even with an array that could not hold it.
  const Dtype dtype =
      pair.has_number() && !is_inexact(pair.common()) ? Dtype::kInt64 : pair.common();
  std::vector<Ref<Array>> inputs = pair.arrays(dtype);
  broadcast_shapes(inputs[0]->sizes(), inputs[1]->sizes());
  const auto values = [&](size_t i) -> Operand {
    const Dtype own = inputs[i]->dtype();
    return is_inexact(dtype)
               ? values_of(*inputs[i], dtype)
               : as_dtype(computable_values(*inputs[i], own, !is_equality(op) || own != dtype),
                          Dtype::kInt64);
  };
  Tensor result = pointwise(functor, std::array{values(0), values(1)}, {});
  return fresh_result({std::move(result), Dtype::kBool, std::move(inputs), pair.common()});
}

}  // namespace tsh::interp::numpy

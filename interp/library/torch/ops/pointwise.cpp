#include "runtime/ops/pointwise.h"

#include "interp/library/torch/op_table.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/subscript.h"

namespace tsh::interp {
namespace {

namespace k = kernels;
using enum OpKind;
using tsh::binary;
using tsh::unary;

constexpr Forms kNoInPlace = kBoth | kOut;
constexpr Forms kPointwiseForms = kNoInPlace | kInPlace;
constexpr Forms kAll = kPointwiseForms | kFunctionInPlace;
constexpr std::string_view kOne = "input";
constexpr std::string_view kTwo = "input, other";

template <Tensor (*Fused)(const Tensor&, const Tensor&, const Tensor&, Scalar, Destination)>
void declare_fused(OpTable& table, std::string_view name, std::string_view summary,
                   std::string_view example) {
  table
      .add(Fused, {name, "input, tensor1, tensor2, *, value=1", kComputes, kPointwiseForms, summary,
                   example})
      .overload([](const Tensor& x, Scalar value, const Tensor& first, const Tensor& second,
                   Destination into) { return Fused(x, first, second, value, into); },
                "input, value, tensor1, tensor2");
}

void declare_arithmetic(OpTable& table) {
  // The overloads with alpha first are in PyTorch's deprecated.yaml, and common in old optimisers.
  table
      .add(add, {"add", "input, other, *, alpha=1", kComputes, kPointwiseForms,
                 "input + alpha * other.", "arange(3).add(ones(3), alpha=2)"})
      .overload([](const Tensor& x, Scalar alpha, const Tensor& other,
                   Destination into) { return add(x, other, alpha, into); },
                "input, alpha, other");
  table
      .add(sub, {"sub subtract", "input, other, *, alpha=1", kComputes, kPointwiseForms,
                 "input - alpha * other.", "arange(3).sub(1)"})
      .overload([](const Tensor& x, Scalar alpha, const Tensor& other,
                   Destination into) { return sub(x, other, alpha, into); },
                "input, alpha, other");
  table.add(binary<k::Multiply>, {"mul multiply", kTwo, kComputes, kPointwiseForms,
                                  "input * other.", "arange(3).mul(2)"});
  table
      .add(binary<k::Divide>, {"div divide", kTwo, kComputes, kPointwiseForms,
                               R"(input / other, or rounded by rounding_mode="trunc" or "floor".)",
                               "arange(3).div(2)"})
      .overload(tsh::div, "input, other, *, rounding_mode");
  table.add(binary<k::Divide>, {"true_divide", kTwo, kComputes, kPointwiseForms, "input / other.",
                                "arange(3).true_divide(2)"});
  table.add(binary<k::FloorDivide>, {"floor_divide", kTwo, kComputes, kPointwiseForms,
                                     "input // other.", "arange(-2, 3).floor_divide(2)"});
  table.add(binary<k::Remainder>,
            {"remainder", kTwo, kComputes, kPointwiseForms,
             "input % other, with the sign of other.", "arange(-2, 3).remainder(2)"});
  table.add(binary<k::Fmod, Tensor>,
            {"fmod", kTwo, kComputes, kPointwiseForms, "The remainder with the sign of input.",
             "arange(-2, 3).fmod(2)"});
  table.add(tsh::pow, {"pow", "input|self, exponent", kComputes, kPointwiseForms,
                       "input ** exponent.", "arange(4).pow(3)"});
  table.add(unary<k::Negate>,
            {"neg negative", kOne, kComputes, kAll, "-input.", "arange(3).neg()"});
  table.add(unary<k::Abs>, {"abs", kOne, kComputes, kAll, "The magnitude.", "arange(-2, 2).abs()"});
  table.add(unary<k::Abs>, {"absolute", kOne, kComputes, kPointwiseForms, "The same as abs.",
                            "arange(-2, 2).absolute()"});
  table.add(unary<k::Sign>,
            {"sign", kOne, kComputes, kPointwiseForms, "-1, 0 or 1.", "arange(-2, 3).sign()"});
  table.add(square, {"square", kOne, kComputes, kAll, "input * input.", "arange(4).square()"});
  declare_fused<addcmul>(table, "addcmul", "input + value * tensor1 * tensor2.",
                         "ones(3).addcmul(arange(3), arange(3), value=2)");
  declare_fused<addcdiv>(table, "addcdiv", "input + value * tensor1 / tensor2.",
                         "ones(3).addcdiv(arange(3), tensor(2.0))");
  table.add(tsh::lerp, {"lerp", "input, end, weight", kComputes, kPointwiseForms,
                        "input + weight * (end - input).", "zeros(3).lerp(arange(3.0), 0.25)"});
}

void declare_functions(OpTable& table) {
  table.add(unary<k::Sqrt>,
            {"sqrt", kOne, kComputes, kAll, "The square root.", "arange(3).sqrt()"});
  table.add(unary<k::Rsqrt>,
            {"rsqrt", kOne, kComputes, kAll, "1 / sqrt(input).", "tensor([1, 4]).rsqrt()"});
  table.add(unary<k::Reciprocal>,
            {"reciprocal", kOne, kComputes, kAll, "1 / input.", "tensor([1, 4]).reciprocal()"});
  table.add(unary<k::Exp>,
            {"exp", kOne, kComputes, kAll, "e to the power of input.", "arange(3).exp()"});
  table.add(unary<k::Log>,
            {"log", kOne, kComputes, kAll, "The natural logarithm.", "arange(3).log()"});
  table.add(unary<k::Expm1>, {"expm1", kOne, kComputes, kAll, "exp(input) - 1, accurate near 0.",
                              "tensor(1e-10).expm1()"});
  table.add(unary<k::Log1p>, {"log1p", kOne, kComputes, kAll, "log(1 + input), accurate near 0.",
                              "tensor(1e-10).log1p()"});
  table.add(unary<k::Erf>,
            {"erf", kOne, kComputes, kAll, "The error function.", "arange(3).erf()"});
  table.add(unary<k::Erfinv>, {"erfinv", kOne, kComputes, kPointwiseForms, "The inverse of erf.",
                               "tensor([0, 0.5, 1]).erfinv()"});
  table.add(unary<k::Sin>, {"sin", kOne, kComputes, kAll, "The sine.", "arange(3).sin()"});
  table.add(unary<k::Cos>, {"cos", kOne, kComputes, kAll, "The cosine.", "arange(3).cos()"});
  table.add(unary<k::Tan>, {"tan", kOne, kComputes, kAll, "The tangent.", "arange(3).tan()"});
  table.add(unary<k::Tanh>,
            {"tanh", kOne, kComputes, kAll, "The hyperbolic tangent.", "arange(3).tanh()"});
  table.add(unary<k::Sigmoid>,
            {"sigmoid", kOne, kComputes, kAll, "1 / (1 + exp(-input)).", "arange(3).sigmoid()"});
  table.add(unary<k::Relu>, {"relu", kOne, kComputes, kBoth | kInPlace | kFunctionInPlace,
                             "Zero in place of negative numbers.", "arange(-2, 2).relu()"});
  table.add(unary<k::Floor>,
            {"floor", kOne, kComputes, kAll, "Rounds down.", "tensor([-1.5, 1.5]).floor()"});
  table.add(unary<k::Ceil>,
            {"ceil", kOne, kComputes, kAll, "Rounds up.", "tensor([-1.5, 1.5]).ceil()"});
  table.add(unary<k::Trunc>, {"trunc fix", kOne, kComputes, kAll, "Rounds towards zero.",
                              "tensor([-1.5, 1.5]).trunc()"});
  table
      .add(unary<k::Round>,
           {"round", kOne, kComputes, kAll, "Rounds to the nearest, and ties to even.",
            "tensor([0.5, 1.5, 2.5]).round()"})
      .overload(tsh::round, "input, *, decimals");
}

void declare_choices(OpTable& table) {
  table.add(clamp, {"clamp clip", "input, min=None, max=None", kComputes, kAll,
                    "Keeps values between min and max.", "arange(5).clamp(1, 3)"});
  table.add(clamp_min, {"clamp_min", "input, min", kComputes, kAll, "clamp from below.",
                        "arange(5).clamp_min(2)"});
  table.add(clamp_max, {"clamp_max", "input, max", kComputes, kAll, "clamp from above.",
                        "arange(5).clamp_max(2)"});
  table.add(binary<k::Maximum, Tensor, Tensor>,
            {"maximum", kTwo, kComputes, kNoInPlace, "The greater of each pair. NaN wins.",
             "maximum(arange(3), tensor(1))"});
  table.add(binary<k::Minimum, Tensor, Tensor>,
            {"minimum", kTwo, kComputes, kNoInPlace, "The lesser of each pair. NaN wins.",
             "minimum(arange(3), tensor(1))"});
  table
      .add(
          where,
          {"where", "condition, input, other", kComputes, kFunction | kOut,
           "input where the condition holds, else other. With a condition alone, its true indices.",
           "where(arange(3) > 0, 1.0, -1.0)"})
      .overload(nonzero_by_dim, "condition");
  table.add([](const Tensor& x, const Tensor& condition,
               const Operand& other) { return where(condition, x, other); },
            {"where", "input, condition, other", kComputes, kMethod,
             "input where the condition holds, else other.", "ones(3).where(arange(3) > 0, -1)"});
  table.add(masked_fill,
            {"masked_fill", "input, mask, value", kComputes, kBoth | kInPlace,
             "value where the mask is true.", "ones(3).masked_fill(arange(3) > 0, 7)"});
}

void declare_tests(OpTable& table) {
  table.add(binary<k::Equal, Tensor>,
            {"eq", kTwo, kComputes, kPointwiseForms, "input == other.", "arange(3).eq(1)"});
  table.add(binary<k::NotEqual, Tensor>, {"ne not_equal", kTwo, kComputes, kPointwiseForms,
                                          "input != other.", "arange(3).ne(1)"});
  table.add(binary<k::Less, Tensor>,
            {"lt less", kTwo, kComputes, kPointwiseForms, "input < other.", "arange(3).lt(1)"});
  table.add(binary<k::LessEqual, Tensor>, {"le less_equal", kTwo, kComputes, kPointwiseForms,
                                           "input <= other.", "arange(3).le(1)"});
  table.add(binary<k::Greater, Tensor>,
            {"gt greater", kTwo, kComputes, kPointwiseForms, "input > other.", "arange(3).gt(1)"});
  table.add(binary<k::GreaterEqual, Tensor>, {"ge greater_equal", kTwo, kComputes, kPointwiseForms,
                                              "input >= other.", "arange(3).ge(1)"});
  table.add(unary<k::IsNan>, {"isnan", kOne, kComputes, kBoth, "Which elements are NaN.",
                              "tensor([1, nan]).isnan()"});
  table.add(tsh::isinf, {"isinf", kOne, kComputes, kBoth, "Which elements are infinite.",
                         "tensor([1, inf]).isinf()"});
  table.add(tsh::isfinite,
            {"isfinite", kOne, kComputes, kBoth, "Which elements are neither NaN nor infinite.",
             "tensor([1, inf]).isfinite()"});
  table.add(isclose, {"isclose", "input, other, rtol=1e-05, atol=1e-08, equal_nan=False", kComputes,
                      kBoth, "Which pairs differ by at most atol + rtol * abs(other).",
                      "isclose(ones(2), tensor([1.0, 1.1]))"});
}

void declare_logic(OpTable& table) {
  table.add(binary<k::LogicalAnd, Tensor, Tensor>,
            {"logical_and", kTwo, kComputes, kPointwiseForms, "Whether both are nonzero.",
             "logical_and(arange(3), ones(3))"});
  table.add(binary<k::LogicalOr, Tensor, Tensor>,
            {"logical_or", kTwo, kComputes, kPointwiseForms, "Whether either is nonzero.",
             "logical_or(arange(3), zeros(3))"});
  table.add(binary<k::LogicalXor, Tensor, Tensor>,
            {"logical_xor", kTwo, kComputes, kPointwiseForms, "Whether exactly one is nonzero.",
             "logical_xor(arange(3), ones(3))"});
  table.add(unary<k::LogicalNot>, {"logical_not", kOne, kComputes, kPointwiseForms,
                                   "Whether it is zero.", "arange(3).logical_not()"});
  table.add(binary<k::BitwiseAnd>, {"bitwise_and", kTwo, kComputes, kPointwiseForms,
                                    "input & other.", "arange(4).bitwise_and(1)"});
  table.add(binary<k::BitwiseOr>, {"bitwise_or", kTwo, kComputes, kPointwiseForms, "input | other.",
                                   "arange(4).bitwise_or(1)"});
  table.add(binary<k::BitwiseXor>, {"bitwise_xor", kTwo, kComputes, kPointwiseForms,
                                    "input ^ other.", "arange(4).bitwise_xor(1)"});
  table.add(bitwise_not, {"bitwise_not", kOne, kComputes, kPointwiseForms, "~input.",
                          "arange(4).bitwise_not()"});
  table.add(binary<k::ShiftLeft>, {"bitwise_left_shift", kTwo, kComputes, kPointwiseForms,
                                   "input << other.", "arange(4).bitwise_left_shift(1)"});
  table.add(binary<k::ShiftRight>, {"bitwise_right_shift", kTwo, kComputes, kPointwiseForms,
                                    "input >> other.", "arange(4).bitwise_right_shift(1)"});
}

}  // namespace

void declare_pointwise_ops(OpTable& table) {
  table.start_family("Pointwise");
  declare_arithmetic(table);
  declare_functions(table);
  declare_choices(table);
  declare_tests(table);
  declare_logic(table);
}

}  // namespace tsh::interp

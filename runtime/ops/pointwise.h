#pragma once

// Pointwise operations. One that is just a functor is `unary<F>` or `binary<F>`; the rest add a
// rule of PyTorch's about dtypes or arguments.

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/common/functors.h"
#include "runtime/alias/write.h"
#include "runtime/ops/operand.h"

namespace tsh {

// What the runtime needs to know of a functor.
struct PointwiseOp {
  int functor;
  DtypeSet accepted;
  bool predicate;
  // A predicate that PyTorch records when it works in place.
  bool compares;
  bool idempotent;
  bool lacks_derivative;
  bool needs_tensor;  // PyTorch does not take two numbers.
  // The second operand is a divisor, and an integer one must not be zero.
  bool divides;
  // With 16-bit floats, a second operand that is one number is not first rounded to 16 bits.
  bool keeps_scale;
};

template <typename F, typename... Candidates>
inline constexpr bool kIsOneOf = (std::is_same_v<F, Candidates> || ...);

template <typename F>
inline constexpr PointwiseOp kPointwiseOp = [] {
  using namespace kernels;
  return PointwiseOp{
      .functor = Functors::kIndexOf<F>,
      .accepted = F::kAccepted,
      .predicate = F::kPredicate,
      .compares = kIsOneOf<F, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual>,
      .idempotent = kIsOneOf<F, Abs, Sign, Relu, Floor, Ceil, Trunc, Round, Maximum, Minimum, Clamp,
                             BitwiseAnd, BitwiseOr, LogicalAnd, LogicalOr>,
      .lacks_derivative = std::is_same_v<F, FloorDivide> || !F::kAccepted.contains(Dtype::kFloat32),
      .needs_tensor =
          kIsOneOf<F, Remainder, BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeft, ShiftRight>,
      .divides = kIsOneOf<F, TruncDivide, FloorDivide, Remainder, Fmod>,
      .keeps_scale = kIsOneOf<F, Multiply, Divide, TruncDivide, FloorDivide>,
  };
}();

// The operands meet in their result_type; integers become floats for a functor that takes no other.
Tensor pointwise(const PointwiseOp& op, std::span<const Operand> operands, const Destination& into);

template <typename F>
Tensor unary(const Tensor& input, Destination into = {}) {
  return pointwise(kPointwiseOp<F>, std::array<Operand, 1>{input}, into);
}

// `Left` and `Right` say where PyTorch lets a number stand.
template <typename F, typename Left = Operand, typename Right = Operand>
Tensor binary(const std::type_identity_t<Left>& input, const std::type_identity_t<Right>& other,
              Destination into = {}) {
  return pointwise(kPointwiseOp<F>, std::array<Operand, 2>{input, other}, into);
}

Tensor add(const Operand& input, const Operand& other, Scalar alpha = 1, Destination into = {});
Tensor sub(const Operand& input, const Operand& other, Scalar alpha = 1, Destination into = {});
Tensor div(const Operand& input, const Operand& other,
           std::optional<std::string_view> rounding_mode, Destination into = {});
Tensor pow(const Operand& input, const Operand& exponent, Destination into = {});
Tensor square(const Tensor& input, Destination into = {});
Tensor round(const Tensor& input, int64_t decimals, Destination into = {});
Tensor clamp(const Tensor& input, const std::optional<Operand>& low,
             const std::optional<Operand>& high, Destination into = {});
Tensor clamp_min(const Tensor& input, const Operand& low, Destination into = {});
Tensor clamp_max(const Tensor& input, const Operand& high, Destination into = {});
Tensor where(const Tensor& condition, const Operand& input, const Operand& other,
             Destination into = {});
Tensor bitwise_not(const Tensor& input, Destination into = {});

Tensor isinf(const Tensor& input);
Tensor isfinite(const Tensor& input);
Tensor isclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan);

}  // namespace tsh

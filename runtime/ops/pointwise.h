#pragma once

// Pointwise operations. One that is just a functor is `unary<F>` or `binary<F>`; the rest add a
// rule of PyTorch's about dtypes or arguments.

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/common/functors.h"
#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

template <typename F>
inline constexpr int kFunctor = kernels::Functors::kIndexOf<F>;

// The operands meet in their result_type; integers become floats for a functor that takes no other.
Tensor pointwise(int functor, std::span<const Operand> operands, const Destination& into);

// The layout, dtype and device that such an operation on `inputs` gives.
Result pointwise_result(TensorRefs inputs, DtypeSet accepted);

template <typename F>
Tensor unary(const Tensor& input, Destination into = {}) {
  return pointwise(kFunctor<F>, std::array<Operand, 1>{input}, into);
}

// `Left` and `Right` say where PyTorch lets a number stand.
template <typename F, typename Left = Operand, typename Right = Operand>
Tensor binary(const std::type_identity_t<Left>& input, const std::type_identity_t<Right>& other,
              Destination into = {}) {
  return pointwise(kFunctor<F>, std::array<Operand, 2>{input, other}, into);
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

#include "runtime/layers/moments.h"

#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"

namespace tsh {

Moments moments_of(const Tensor& input, IntSpan dims) {
  const Tensor x = wide(input);
  const Tensor center = mean(x, dims, true);
  return {center, mean(square(x - center), dims, true)};
}

// In double, as PyTorch rounds only the outcome.
Tensor inverse_deviation(const Tensor& variance, double eps) {
  return as_dtype(unary<kernels::Rsqrt>(as_dtype(variance, Dtype::kFloat64) + eps),
                  variance.dtype());
}

Standardized::Standardized(const Tensor& input, const Tensor& center, Tensor inverse)
    : scale(std::move(inverse)), values((wide(input) - center) * scale) {}

Tensor Standardized::through_own_moments(const Tensor& grad, IntSpan dims) const {
  return (grad - mean(grad, dims, true) - values * mean(grad * values, dims, true)) * scale;
}

void check_parameter_dtype(const Tensor& input, const OptionalTensor& parameter,
                           std::string_view role) {
  if (parameter && parameter->dtype() != arithmetic_dtype(input.dtype()))
    require_dtype_of_input(input, *parameter, role);
}

}  // namespace tsh

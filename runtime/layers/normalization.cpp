#include "runtime/layers/normalization.h"

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/layers/moments.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/statistics.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kLayerNorm = {"layer_norm", "NativeLayerNormBackward0"};

// The dimensions that `shape` stands for.
DimVector normalized_dims(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                          const OptionalTensor& bias) {
  if (shape.empty() || std::ssize(shape) > input.rank() ||
      !same(input.sizes().last(shape.size()), shape)) {
    throw RuntimeError("normalized_shape {} must be the last one or more of the input's sizes {}",
                       tuple_text(shape), tuple_text(input.sizes()));
  }
  for (const auto& [role, tensor] : {std::pair{"weight", &weight}, {"bias", &bias}}) {
    if (!*tensor || same((*tensor)->sizes(), shape)) continue;
    throw RuntimeError("{} must have normalized_shape {}, but has sizes {}", role,
                       tuple_text(shape), tuple_text((*tensor)->sizes()));
  }
  DimVector dims;
  for (auto d = input.rank() - std::ssize(shape); d < input.rank(); ++d) dims.push_back(d);
  return dims;
}

}  // namespace

Tensor layer_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps) {
  LayerScope op(kLayerNorm, {&input, tensor_in(weight), tensor_in(bias)});
  const DimVector dims = normalized_dims(input, shape, weight, bias);
  check_parameter_dtype(input, weight, "weight");
  check_parameter_dtype(input, bias, "bias");
  require_float_input(input);
  const Moments moments = moments_of(input, dims);
  const Standardized standard(input, moments.mean, inverse_deviation(moments.variance, eps));
  const Operand factor = or_number(weight, 1);
  const Operand shift = or_number(bias, 0);

  op.check_in_order({tensor_in(bias), &input, tensor_in(weight)});
  op.derive(
      0, {input, moments.mean, standard.scale, factor, only_checked(shift)},
      [dims](const Backward& b) {
        return Standardized(b[0], b[1], b[2]).through_own_moments(wide(b.grad) * b.saved[3], dims);
      });
  op.derive(1, {input, moments.mean, standard.scale, only_checked(factor), only_checked(shift)},
            [](const Backward& b) { return b.grad * Standardized(b[0], b[1], b[2]).values; });
  op.derive(2,
            {only_checked(input), moments.mean, standard.scale, only_checked(factor),
             only_checked(shift)},
            [](const Backward& b) { return clone(b.grad); });
  return op.store_as(standard.values * factor + shift, contiguous_layout(input.sizes()),
                     input.dtype());
}

Tensor rms_norm(const Tensor& input, IntSpan shape, const OptionalTensor& weight,
                std::optional<double> eps) {
  if (std::ssize(shape) > input.rank()) {
    throw ValueError("normalized_shape {} has more dimensions than an input of sizes {}",
                     tuple_text(shape), tuple_text(input.sizes()));
  }
  const DimVector dims = normalized_dims(input, shape, weight, {});
  require_float_input(input);
  const Tensor x = wide(input);
  const double machine_epsilon = std::ldexp(1.0, 1 - traits_of(x.dtype()).digits);
  const Tensor mean_square =
      with_node("AddBackward1", mean(square(x), dims, true) + eps.value_or(machine_epsilon));
  Tensor result = x * unary<k::Rsqrt>(mean_square);
  if (weight) result = result * *weight;
  return as_one_step(packed(as_dtype(result, input.dtype()), suggested_format(input.layout())),
                     input);
}

Tensor to_unit_norm(const Tensor& input, double p, ReducedDims dims, double eps, Destination into) {
  return binary<k::Divide>(input, expand(clamp_min(norm(input, p, dims, true), eps), input.sizes()),
                           into);
}

}  // namespace tsh

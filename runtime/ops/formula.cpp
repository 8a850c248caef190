#include "runtime/ops/formula.h"

#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/pointwise.h"

namespace tsh {
namespace {

// A number wraps into the dtype, and stays on the host, from where it goes along with any device.
Tensor formula_operand(const Operand& operand, Dtype dtype) {
  if (operand.is_tensor()) return as_dtype(operand.tensor(), dtype);
  return as_dtype(
      full({}, operand.number(),
           {operand.number().is_floating() ? Dtype::kFloat64 : Dtype::kInt64, Device::kCpu}),
      dtype);
}

Tensor store_formula_values(OpScope& op, const Tensor& values, Result result) {
  if (values.dtype() == Dtype::kBool) result.dtype = Dtype::kBool;
  // The gate lets a kernel convert straight to the dtype of out=, which would skip this step.
  const Tensor narrowed = as_dtype(values, result.dtype);
  return op.store(narrowed, result, op.write());
}

}  // namespace

Dtype dtype_among(DtypeSet accepted, std::initializer_list<Operand> operands) {
  const Dtype dtype = result_type({operands.begin(), operands.size()});
  if (!accepted.contains(dtype))
    refuse_dtype(dtype, is_floating(dtype) ? "convert with .long()" : "convert with .float()");
  return dtype;
}

void require_floats(Dtype dtype, const ErrorClass& error) {
  if (is_floating(dtype)) return;
  throw Error(error, fmt::format("{} needs floats, but got {}\nhelp: convert with .float()",
                                 context.operation.name, name_of(dtype)));
}

Dtype float_dtype_for(std::initializer_list<Operand> operands) {
  const Dtype dtype = result_type({operands.begin(), operands.size()});
  return is_floating(dtype) ? dtype : context.default_float_dtype;
}

Tensor store_formula(OpScope& op, const Tensor& input, Dtype dtype,
                     const std::function<Tensor(const Tensor&)>& formula, ResultStrides strides) {
  const Tensor x = as_dtype(input, dtype);
  Result result = pointwise_result(std::array{&x}, kAllDtypes);
  if (strides == ResultStrides::kLikeInput && op.into().is_fresh())
    result.layout = layout_like(input.layout());
  return store_formula_values(op, formula(widened(x, dtype)), std::move(result));
}

Tensor store_formula(OpScope& op, const Operand& input, const Operand& other, Dtype dtype,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& formula) {
  const Tensor a = formula_operand(input, dtype);
  const Tensor b = formula_operand(other, dtype);
  Result result = pointwise_result(std::array{&a, &b}, kAllDtypes);
  return store_formula_values(op, formula(widened(a, dtype), widened(b, dtype)), std::move(result));
}

}  // namespace tsh

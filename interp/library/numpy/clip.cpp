// np.clip and ndarray.clip.

#include <algorithm>
#include <array>
#include <vector>

#include "interp/library/numpy/arithmetic.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/ufunc_result.h"
#include "interp/values/protocol.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"

namespace tsh::interp::numpy {
namespace {

// Whether a bound is to be applied. NumPy drops a Python int at or beyond that end of an integer
// dtype's range, so that `image.clip(-1, 300)` works for uint8.
bool limits_values(const Value& bound, Dtype dtype, bool is_lower) {
  if (is_omitted(bound)) return false;
  if (!bound.is(Kind::kInt) || is_inexact(dtype) || dtype == Dtype::kBool || dtype == Dtype::kInt64)
    return true;
  const auto number = static_cast<double>(bound.as_int());
  return is_lower ? number > lowest_value(dtype) : number < highest_value(dtype);
}

// Promotion starts from a float if there is one: uint8, int8 and float16 give float16, though the
// first two alone give int16. Python's own numbers come last.
Dtype clipped_dtype(std::span<const Value> operands) {
  std::vector<Dtype> strong;
  for (const Value& operand : operands) {
    if (is_array(operand)) strong.push_back(operand.as<Array>().dtype());
  }
  std::ranges::partition(strong, [](Dtype one) { return is_inexact(one); });
  Dtype dtype = Dtype::kBool;
  for (const Dtype one : strong) dtype = promote(dtype, one);
  for (const Value& operand : operands) {
    if (!is_array(operand)) dtype = promote_with_number(dtype, default_dtype(as_scalar(operand)));
  }
  return dtype;
}

// A NaN on either side gives NaN. `keeps_ties` shows only between 0.0 and -0.0.
Tensor bounded(const Tensor& values, const Tensor& bound, bool is_lower, bool keeps_ties) {
  broadcast_shapes(values.sizes(), bound.sizes());
  const auto precedes = keeps_ties ? le : lt;
  const Tensor is_within = is_lower ? precedes(bound, values) : precedes(values, bound);
  return where(eq(values, values), where(is_within, values, bound), values);
}

Value clip_between(const Value& data, const Value& lower, const Value& upper, const Value& out) {
  const Ref<Array> array = as_array_unless_tensor(data);
  const bool has_lower = limits_values(lower, array->dtype(), true);
  const bool has_upper = limits_values(upper, array->dtype(), false);
  std::vector<Value> operands = {Value(array)};
  if (has_lower) operands.push_back(lower);
  if (has_upper) operands.push_back(upper);
  for (Value& operand : operands) {
    if (!python_number_in(operand)) operand = as_array_unless_tensor(operand);
  }
  const Dtype dtype = clipped_dtype(operands);
  if (is_complex(dtype))
    throw MissingFeature<kTypeError>("tensorsh leaves out clip of complex numbers");
  if (dtype == Dtype::kBool && operands.size() == 1)
    throw ErrorOf<kUFuncTypeError>("clip of an array of bool needs a bound");

  std::vector<Ref<Array>> inputs;
  for (const Value& operand : operands)
    inputs.push_back(as_array(operand, is_array(operand) ? std::nullopt : std::optional(dtype)));
  const auto input = [&](size_t i) { return computable_values(*inputs[i], dtype, true); };
  // NumPy's loops for float16 and for two constant bounds keep the element, and the others the
  // bound.
  const auto is_constant = [&](size_t i) {
    return inputs[i]->rank() == 0 || (inputs[i]->numel() == 1 && array->numel() > 1);
  };
  const bool keeps_ties =
      dtype == Dtype::kFloat16 || (has_lower && has_upper && is_constant(1) && is_constant(2));
  Tensor values = input(0);
  if (has_lower) values = bounded(values, input(1), true, keeps_ties);
  if (has_upper) values = bounded(values, input(inputs.size() - 1), false, keeps_ties);
  return deliver_result({std::move(values), dtype, std::move(inputs)}, out);
}

// The keywords of every ufunc, which end both signatures.
void refuse_ufunc_keywords(const Bound& args, size_t first) {
  for (const std::string_view name : {"where", "casting", "dtype", "order"})
    refuse_argument(args[first++], name);
}

Value clip_function(const Bound& args) {
  refuse_ufunc_keywords(args, 6);
  if (args[1].present() != args[2].present())
    throw TypeError("clip needs both a_min and a_max\nhelp: pass None for no bound");
  if (!args[1].present()) return clip_between(args[0], args[4], args[5], args[3]);
  if (args[4].present() || args[5].present())
    throw ValueError("clip takes a_min and a_max, or min= and max=, but not both");
  return clip_between(args[0], args[1], args[2], args[3]);
}

Value clip_method(const Bound& args) {
  refuse_ufunc_keywords(args, 4);
  return clip_between(args[0], args[1], args[2], args[3]);
}

constexpr auto kClips = std::to_array<Definition>({
    {Form::kFunction, "clip",
     "a, a_min=, a_max=, out=None, *, min=, max=, where=, casting=, dtype=, order=", clip_function},
    {Form::kMethod, "clip",
     "self, min=None, max=None, out=None, *, where=, casting=, dtype=, order=", clip_method},
});

}  // namespace

Definitions clip_functions() { return kClips; }

}  // namespace tsh::interp::numpy

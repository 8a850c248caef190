#include "interp/library/torch/convert.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/library/torch/numpy_values.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/complex.h"
#include "interp/values/number.h"
#include "runtime/graph/node.h"
#include "runtime/ops/copy.h"

namespace tsh::interp {
namespace {

// The items of one list, or the arguments themselves if they were passed as in `view(2, 3)`.
Argument items_of(Argument arg) {
  return arg.size() == 1 ? sequence_items(arg[0]).value_or(arg) : arg;
}

bool is_list_of(const Value& value, bool (*accepts)(const Value&)) {
  const auto items = sequence_items(value);
  return items && std::ranges::all_of(*items, accepts);
}

template <typename Range>
[[gnu::flatten]] Value tuple_of(const Range& range) {
  return interp::make_tuple(range.size(), [&](size_t i) { return to_value(range[i]); });
}

}  // namespace

bool is_boxed_scalar(const Value& value) {
  return value.try_as<Complex>() != nullptr || numpy_scalar_in(value);
}

Scalar as_boxed_scalar(const Value& number) {
  const auto* complex = number.try_as<Complex>();
  return complex != nullptr ? Scalar::complex(complex->value.real(), complex->value.imag())
                            : numpy_scalar_in(number)->number();
}

Value to_value(Scalar number) {
  if (number.is_complex()) return make_complex({number.real().to_double(), number.imaginary()});
  if (number.is_beyond_int64()) refuse_wide_int(number.text());
  if (number.is_floating()) return Value::real(number.to_double());
  return number.is_bool() ? Value::boolean(number.to_int() != 0) : Value::integer(number.to_int());
}

Value to_value(IntSpan numbers) { return tuple_of(numbers); }

Value to_value(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    Step::Facts& made = tensor.provenance().facts;
    made.is_one_of_several |= made.site == context.site;
  }
  return tuple_of(tensors);
}

Value to_value(const ValuesAndIndices& result) {
  const std::string_view name = context.operation.name;
  return make_named_pair(result.is_out ? Symbol(fmt::format("{}_out", name)).text() : name,
                         {"values", "indices"}, to_value(result.values), to_value(result.indices));
}

bool Parameter<int64_t>::holds_one_integer(const Value& value) {
  if (const std::optional<Element> scalar = numpy_scalar_in(value))
    return traits_of(scalar->dtype).category == Category::kInteger;
  return is_tensor(value) && as_tensor(value).numel() == 1 &&
         kIntegers.contains(as_tensor(value).dtype());
}

bool Parameter<Scalar>::is_constant_tensor(const Value& value) {
  return is_tensor(value) && as_tensor(value).rank() == 0 &&
         !autograd::requires_grad(as_tensor(value));
}

Scalar Parameter<Scalar>::number_in(const Value& tensor) { return item(as_tensor(tensor)); }

bool Parameter<IntSpan>::accepts(const Value& value) {
  return is_list_of(value, Parameter<int64_t>::accepts_loosely);
}

DimVector Parameter<IntSpan>::from(Argument arg) {
  const Argument items = items_of(arg);
  if (items.size() > kMaxRank) throw_too_many_dims(items.size());
  DimVector numbers;
  for (const Value& item : items) numbers.push_back(Parameter<int64_t>::from({&item, 1}));
  return numbers;
}

std::vector<int64_t> Parameter<std::vector<int64_t>>::from(Argument arg) {
  std::vector<int64_t> numbers;
  for (const Value& item : items_of(arg)) numbers.push_back(to_index(item));
  return numbers;
}

bool Parameter<std::span<const Tensor>>::accepts(const Value& value) {
  return is_list_of(value, is_tensor);
}

std::vector<Tensor> Parameter<std::span<const Tensor>>::from(Argument arg) {
  std::vector<Tensor> tensors;
  for (const Value& item : items_of(arg)) tensors.push_back(as_tensor(item));
  return tensors;
}

}  // namespace tsh::interp

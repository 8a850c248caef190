#include "interp/library/numpy/ufunc_result.h"

#include <algorithm>

#include "interp/library/numpy/dtype.h"
#include "interp/values/protocol.h"
#include "runtime/ops/copy.h"

namespace tsh::interp::numpy {
namespace {

// NumPy needs no iterator for whole operands in one order and of the loop's dtype. That shows in
// the strides of a result's axes of size 1.
Layout layout_for(const Computed& result) {
  const IntSpan sizes = result.values.sizes();
  if (!result.is_elementwise) return contiguous_layout(sizes);
  std::vector<Layout> layouts;
  bool by_columns = true;
  for (const Ref<Array>& input : result.inputs) {
    layouts.push_back(input->layout());
    by_columns &= input->rank() == 0 ||
                  (same(input->sizes(), sizes) && input->dtype() == result.input_dtype &&
                   resolve_order(Order::kAny, input->layout()) == Order::kFortran);
  }
  return by_columns ? dense_layout(sizes, Order::kFortran)
                    : dense_layout(sizes, iteration_axes(sizes, layouts));
}

}  // namespace

Value fresh_result(const Computed& result) {
  const auto source = std::ranges::max_element(
      result.inputs, {}, [](const Ref<Array>& input) { return input->rank() > 0; });
  return scalar_or_array(array_of(result.values, layout_for(result), result.dtype,
                                  StepKind::kComputed, source->get()));
}

Value store_result(const Computed& result, const Value& out) {
  if (!is_array(out)) throw TypeError("out= must be an array, not {}", describe_type(out));
  const Array& array = out.as<Array>();
  require_writeable(array);
  if (!can_store(result.dtype, array.dtype())) {
    throw ErrorOf<kUFuncTypeError>(
        "the result of {} is {}, which cannot be stored in an array of {}\nhelp: convert the array "
        "first with astype, or make a new one, as in a = a / b",
        context.operation.name, name_of(result.dtype), name_of(array.dtype()));
  }
  if (!(result.is_elementwise ? broadcasts_to : same)(result.values.sizes(), array.sizes())) {
    throw ValueError("the result of {} has the shape {}, so it cannot be stored in one of {}",
                     context.operation.name, tuple_text(result.values.sizes()),
                     tuple_text(array.sizes()));
  }
  store(array, as_dtype(result.values, result.dtype));
  return out;
}

Value deliver_result(const Computed& result, const Value& out) {
  const bool is_wrapped = out.is(Kind::kTuple) && length(out) == 1;
  const Value target = is_wrapped ? get_item(out, Value::integer(0)) : out;
  return target.is_none() ? fresh_result(result) : store_result(result, target);
}

}  // namespace tsh::interp::numpy

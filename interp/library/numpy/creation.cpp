// NumPy's functions that make an array: from data, or from nothing.

#include "runtime/ops/creation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/views.h"

namespace tsh::interp::numpy {
namespace {

enum class Copy : uint8_t { kNever, kIfNeeded, kAlways };

bool has_order(const Layout& layout, Order order) {
  if (order == Order::kC) return is_contiguous(layout);
  return order != Order::kFortran || is_fortran(layout);
}

// What np.array, np.asarray and their kin have in common.
Ref<Array> converted(const Value& data, std::optional<Dtype> wanted, Order order, Copy copy) {
  const bool has_memory = is_array(data) || is_tensor(data);
  Ref<Array> array = as_array(data, has_memory ? std::nullopt : wanted);
  const Dtype dtype = wanted.value_or(array->dtype());
  const bool fits = dtype == array->dtype() && has_order(array->layout(), order);
  if (copy == Copy::kNever && !(fits && has_memory)) {
    throw ValueError(
        "copy=False, but the dtype or the order asked for needs a copy, as does any "
        "sequence\nhelp: use np.asarray, which copies only when it must");
  }
  if (fits && !(copy == Copy::kAlways && has_memory)) return array;
  return copy_of(*array, order, dtype,
                 copy == Copy::kAlways ? StepKind::kClone : StepKind::kForcedCopy);
}

Value converted(const Value& data, const Value& dtype, const Value& order, const Value& copy) {
  const Copy rule = copy.is_none() ? Copy::kIfNeeded : truthy(copy) ? Copy::kAlways : Copy::kNever;
  return converted(data, to_optional_dtype(dtype), order.is_none() ? Order::kKeep : to_order(order),
                   rule);
}

template <Order Wanted>
Value packed(const Bound& args) {
  const Ref<Array> array = converted(args[0], to_optional_dtype(args[1]), Wanted, Copy::kIfNeeded);
  if (array->rank() > 0) return array;
  return view_of(*array, {contiguous_layout(DimVector{1}), array->layout().offset});
}

Layout new_layout(const Value& shape, const Value& order) {
  const Order chosen = to_order(order);
  if (chosen > Order::kFortran) throw ValueError("order must be 'C' or 'F', not {}", repr(order));
  return dense_layout(to_shape(shape), chosen);
}

TensorOptions on_cpu(const Value& dtype, Dtype otherwise = Dtype::kFloat64) {
  return {to_optional_dtype(dtype).value_or(otherwise), Device::kCpu};
}

using Maker = Tensor (*)(Layout, const TensorOptions&);

Tensor all_zeros(Layout layout, const TensorOptions& options) {
  return zeros(std::move(layout), options);
}
Tensor all_ones(Layout layout, const TensorOptions& options) {
  return ones(std::move(layout), options);
}

template <Maker Make>
Value shaped(const Bound& args) {
  return owner_of(Make(new_layout(args[0], args[2]), on_cpu(args[1])));
}

template <Maker Make>
Value like(const Bound& args) {
  const Ref<Array> model = as_array(args[0]);
  return owner_of(
      Make(copy_layout(model->layout(), to_order(args[2])), on_cpu(args[1], model->dtype())));
}

Value filled(Layout layout, const Value& value, std::optional<Dtype> dtype) {
  const Ref<Array> given = as_array(value, value.is_integral() ? dtype : std::nullopt);
  return array_of(values_of(*given), std::move(layout), dtype.value_or(given->dtype()),
                  StepKind::kNew, nullptr);
}

Value full_like(const Bound& args) {
  const Ref<Array> model = as_array(args[0]);
  return filled(copy_layout(model->layout(), to_order(args[3])), args[1],
                to_optional_dtype(args[2]).value_or(model->dtype()));
}

Tensor counting(int64_t count, Dtype dtype) {
  return as_dtype(arange(0, count, 1, {Dtype::kInt64, Device::kCpu}), dtype);
}

// NumPy rounds the first two elements to the dtype, and counts on by their difference.
Value arange_array(const Bound& args) {
  const bool has_start = !args[1].is_none();
  const Value start = has_start ? to_number(args[0]) : Value::integer(0);
  const Value stop = to_number(args[has_start ? 1 : 0]);
  const Value step = args[2].is_none() ? Value::integer(1) : to_number(args[2]);
  const bool is_whole = start.is_integral() && stop.is_integral() && step.is_integral();
  const Dtype dtype = *on_cpu(args[3], is_whole ? Dtype::kInt64 : Dtype::kFloat64).dtype;
  const double length = std::ceil(
      as_double(arithmetic(BinaryOp::kDivide, arithmetic(BinaryOp::kSubtract, stop, start), step)));
  if (!(length < 0x1p62))
    throw ValueError("cannot count from {} to {} in steps of {}", repr(start), repr(stop),
                     repr(step));
  const Dtype working = is_inexact(dtype) ? arithmetic_dtype(dtype) : Dtype::kInt64;
  const auto rounded = [&](const Value& number) {
    return as_dtype(values_of(*as_array(number), dtype), working);
  };
  const Tensor first = rounded(start);
  const Tensor second = rounded(arithmetic(BinaryOp::kAdd, start, step));
  const Tensor positions = counting(static_cast<int64_t>(std::max(length, 0.0)), working);
  const Tensor values = where(eq(positions, 1), second, first + positions * (second - first));
  return array_of(values, values.layout(), dtype, StepKind::kNew, nullptr);
}

Value linspace_array(const Bound& args) {
  const double start = to_double(args[0]);
  const double stop = to_double(args[1]);
  const int64_t count = to_index(args[2]);
  if (count < 0) throw ValueError("linspace cannot make {} numbers\nhelp: give 0 or more", count);
  const int64_t gaps = std::max<int64_t>(truthy(args[3]) ? count - 1 : count, 1);
  const Tensor positions = counting(count, Dtype::kFloat64);
  Tensor values = where(eq(positions, gaps), stop,
                        positions * ((stop - start) / static_cast<double>(gaps)) + start);
  const Dtype dtype = *on_cpu(args[4]).dtype;
  if (traits_of(dtype).category == Category::kInteger) values = tsh::unary<kernels::Floor>(values);
  return array_of(values, values.layout(), dtype, StepKind::kNew, nullptr);
}

Value identity_matrix(const Bound& args) {
  Layout layout = new_layout(make_tuple({args[0], args[args[1].is_none() ? 0 : 1]}), args[4]);
  const Tensor rows = unsqueeze(counting(layout.size(0), Dtype::kInt64), 1);
  const Tensor diagonal = eq(counting(layout.size(1), Dtype::kInt64) - rows, to_index(args[2]));
  return array_of(diagonal, std::move(layout), *on_cpu(args[3]).dtype, StepKind::kNew, nullptr);
}

constexpr std::string_view kShaped = "shape, dtype=None, order='C'";
constexpr std::string_view kLike = "a, dtype=None, order='K'";

constexpr auto kCreation = std::to_array<Definition>({
    {Form::kFunction, "array", "object, dtype=None, *, copy=True, order='K'",
     [](const Bound& args) { return converted(args[0], args[1], args[3], args[2]); }},
    {Form::kFunction, "asarray", "a, dtype=None, order=None, *, copy=None",
     [](const Bound& args) { return converted(args[0], args[1], args[2], args[3]); }},
    {Form::kFunction, "ascontiguousarray", "a, dtype=None", packed<Order::kC>},
    {Form::kFunction, "asfortranarray", "a, dtype=None", packed<Order::kFortran>},
    {Form::kFunction, "zeros", kShaped, shaped<all_zeros>},
    {Form::kFunction, "ones", kShaped, shaped<all_ones>},
    {Form::kFunction, "empty", kShaped, shaped<uninitialized>},
    {Form::kFunction, "full", "shape, fill_value, dtype=None, order='C'",
     [](const Bound& args) {
       return filled(new_layout(args[0], args[3]), args[1], to_optional_dtype(args[2]));
     }},
    {Form::kFunction, "zeros_like", kLike, like<all_zeros>},
    {Form::kFunction, "ones_like", kLike, like<all_ones>},
    {Form::kFunction, "empty_like", kLike, like<uninitialized>},
    {Form::kFunction, "full_like", "a, fill_value, dtype=None, order='K'", full_like},
    {Form::kFunction, "arange", "start, stop=None, step=None, dtype=None", arange_array},
    {Form::kFunction, "linspace", "start, stop, num=50, endpoint=True, *, dtype=None",
     linspace_array},
    {Form::kFunction, "eye", "N, M=None, k=0, dtype=None, order='C'", identity_matrix},
});

}  // namespace

Definitions creation_functions() { return kCreation; }

}  // namespace tsh::interp::numpy

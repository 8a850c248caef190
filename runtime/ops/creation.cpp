#include "runtime/ops/creation.h"

#include <cmath>
#include <cstring>

#include "kernels/common/backend.h"
#include "kernels/common/sequence.h"
#include "runtime/base/error.h"
#include "runtime/core/uninitialized.h"
#include "runtime/gate/op_scope.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/resize.h"

namespace tsh {
namespace {

constexpr OpInfo kFull =
    for_any_dtype({"full", "", {.effect = Effect::kConstant, .allows_expanded = true}});
constexpr OpInfo kEye = for_any_dtype({"eye", "", {.allows_expanded = true}});
constexpr OpInfo kLinspace = {"linspace"};
constexpr OpInfo kArange = {.name = "arange",
                            .out_with_grad = OutWithGrad::kRecordWithoutDerivative};

void refuse_bool(Dtype dtype) {
  if (dtype == Dtype::kBool) refuse_dtype(dtype, "make numbers and compare them");
}

int64_t arange_length(Scalar start, Scalar end, Scalar step, bool exact) {
  const double from = start.to_double();
  const double to = end.to_double();
  const double by = step.to_double();
  const auto refuse = [&](std::string_view why) {
    return RuntimeError("cannot count from {} to {} in steps of {}: {}", start.text(), end.text(),
                        step.text(), why);
  };
  if (!std::isfinite(from) || !std::isfinite(to)) throw refuse("the ends must be finite");
  if (!(by > 0 || by < 0)) throw refuse("the step must be positive or negative");
  if (by > 0 ? to < from : to > from)
    throw refuse("the step leads away from the end\nhelp: negate it");
  const double length = std::ceil((to - from) / by);
  if (length >= 0x1p63) throw refuse("the number of elements overflows 64 bits");
  if (!exact) return static_cast<int64_t>(length);
  __extension__ using Wide = __int128;
  const Wide distance = Wide{end.to_int()} - start.to_int();
  return static_cast<int64_t>((distance + step.to_int() - (by > 0 ? 1 : -1)) / step.to_int());
}

}  // namespace

Tensor zeros(Layout layout, const TensorOptions& options, Destination into) {
  if (into.is_out()) return full(std::move(layout), 0.0, options, into);
  return Tensor::allocate(layout, options.dtype_or_float(), options.device_or_default(),
                          kernels::Contents::kZeros);
}

Tensor ones(Layout layout, const TensorOptions& options, Destination into) {
  return full(std::move(layout), 1.0, options, into);
}

Tensor full(Layout layout, Scalar value, const TensorOptions& options, Destination into) {
  OpScope op(kFull, {}, into);
  const TensorOptions chosen = options.like(into);
  const Dtype dtype = chosen.dtype.value_or(value.natural_dtype());
  const Element element = fill_element(value, dtype, element_count(layout.sizes()));
  return op.produce(
      {std::move(layout), dtype, chosen.device_or_default(), StepKind::kNew},
      [&](const WriteGate& gate) { fill_elements(gate.backend(), gate.output(), element); });
}

Tensor uninitialized(Layout layout, const TensorOptions& options) {
  Tensor tensor = zeros(std::move(layout), options);
  // Code that asks for meta wants no values, unless meta stands in for its real device.
  if (tensor.device() != Device::kMeta || context.unprinted_device == Device::kMeta)
    mark_unwritten(tensor.storage(), 0);
  return tensor;
}

Tensor empty(IntSpan sizes, std::optional<MemoryFormat> format, const TensorOptions& options,
             Destination into) {
  if (into.is_fresh())
    return uninitialized(formatted_layout(sizes, format.value_or(MemoryFormat::kContiguous)),
                         options);
  // Nothing is stored, so the gate does not see this call and cannot check the dtype.
  check_out_dtype(into, options.like(into).dtype_or_float());
  return resize(into.tensor(), sizes, format);
}

Tensor from_values(IntSpan sizes, std::span<const Scalar> values, Dtype dtype, Device device) {
  return produce({}, {contiguous_layout(sizes), dtype, device, StepKind::kNew}, {{.on_host = true}},
                 [&](const WriteGate& gate) {
                   std::byte* next = gate.output().data;
                   for (const Scalar value : values) {
                     (is_inexact(dtype) ? value.wrapped(dtype) : value.checked(dtype)).store(next);
                     next += element_size(dtype);
                   }
                 });
}

Tensor zero_gradient(const Backward& b) {
  return zeros(contiguous_layout(b.sizes), TensorOptions().like(b.grad));
}

Result sequence_result(int64_t length, Dtype dtype, const TensorOptions& options,
                       const Destination& into) {
  const bool keeps_shape = into.is_out() && into.tensor().numel() == length;
  return {contiguous_layout(keeps_shape ? into.tensor().sizes() : IntSpan(&length, 1)), dtype,
          options.like(into).device_or_default(), StepKind::kNew};
}

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options,
              Destination into) {
  OpScope op(kArange, {}, into);
  const bool whole = !start.is_floating() && !end.is_floating() && !step.is_floating();
  const Dtype dtype =
      options.like(into).dtype.value_or(whole ? Dtype::kInt64 : context.default_float_dtype);
  refuse_bool(dtype);
  const int64_t length = arange_length(start, end, step, whole && dtype == Dtype::kInt64);
  return op.produce(sequence_result(length, dtype, options, into), [&](const WriteGate& gate) {
    const auto count_by = [&](auto rule) {
      gate.backend().tabulate(gate.output().data, dtype, length, {rule});
    };
    if (is_floating(dtype)) {
      count_by(kernels::CountedReals{length, start.to_double(), step.to_double()});
    } else {
      count_by(kernels::CountedIntegers{start.to_int(), step.to_int()});
    }
  });
}

Tensor linspace(Scalar start, Scalar end, int64_t steps, const TensorOptions& options,
                Destination into) {
  OpScope op(kLinspace, {}, into);
  if (steps < 0) throw RuntimeError("linspace cannot make {} steps\nhelp: give 0 or more", steps);
  const Dtype dtype = options.like(into).dtype_or_float();
  Result result = sequence_result(steps, dtype, options, into);
  if (steps == 1) return full(std::move(result.layout), start, {dtype, result.device}, into);
  if (steps > 1) refuse_bool(dtype);
  const double first = start.checked(dtype).number().to_double();
  const double last = end.checked(dtype).number().to_double();
  return op.produce(result, [&](const WriteGate& gate) {
    gate.backend().tabulate(gate.output().data, dtype, steps,
                            {kernels::EvenlySpaced(dtype, steps, first, last)});
  });
}

Tensor eye(int64_t rows, std::optional<int64_t> columns, const TensorOptions& options,
           Destination into) {
  OpScope op(kEye, {}, into);
  const Layout layout = contiguous_layout(DimVector{rows, columns.value_or(rows)});
  const TensorOptions chosen = options.like(into);
  const Dtype dtype = chosen.dtype_or_float();
  return op.produce(
      {layout, dtype, chosen.device_or_default(), StepKind::kNew}, [&](const WriteGate& gate) {
        zero_elements(gate.backend(), gate.output());
        fill_elements(gate.backend(), part_of(gate.output(), diagonal_layout(layout, 0, 0, 1)),
                      Scalar(1).wrapped(dtype));
      });
}

}  // namespace tsh

#include "runtime/ops/creation.h"

#include <cmath>
#include <cstring>

#include "kernels/common/backend.h"
#include "kernels/common/sequence.h"
#include "runtime/core/error.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr Write kGenerated = {Effect::kMixing};
constexpr Write kGivenByHost = {.effect = Effect::kMixing, .on_host = true};

void refuse_bool(Dtype dtype) {
  if (dtype != Dtype::kBool) return;
  throw NotImplementedError("{} is not defined for bool\nhelp: make numbers and compare them",
                            current_operation.name);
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

Tensor zeros(Layout layout, const TensorOptions& options) {
  return Tensor::allocate(std::move(layout), options.dtype_or_float(), options.device_or_default(),
                          kernels::Contents::kZeros);
}

Tensor full(Layout layout, Scalar value, const TensorOptions& options) {
  const Dtype dtype = options.dtype.value_or(value.natural_dtype());
  const Element element = fill_element(value, dtype, element_count(layout.sizes()));
  return produce({}, {std::move(layout), dtype, options.device_or_default(), StepKind::kNew},
                 {Effect::kConstant}, [&](const WriteGate& gate) {
                   fill_elements(gate.backend(), gate.output(), element.bits);
                 });
}

Tensor from_values(IntSpan sizes, std::span<const Scalar> values, Dtype dtype, Device device) {
  return produce({}, {contiguous_layout(sizes), dtype, device, StepKind::kNew}, kGivenByHost,
                 [&](const WriteGate& gate) {
                   std::byte* next = gate.output().data;
                   for (const Scalar value : values) {
                     const Element element =
                         is_floating(dtype) ? value.wrapped(dtype) : value.checked(dtype);
                     std::memcpy(next, &element.bits, element_size(dtype));
                     next += element_size(dtype);
                   }
                 });
}

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options,
              Destination into) {
  const bool whole = !start.is_floating() && !end.is_floating() && !step.is_floating();
  const TensorOptions chosen = options.like(into);
  const Dtype dtype = chosen.dtype.value_or(whole ? Dtype::kInt64 : default_float_dtype);
  require_out_dtype(into, dtype);
  refuse_bool(dtype);
  const int64_t length = arange_length(start, end, step, whole && dtype == Dtype::kInt64);
  // An out= tensor of the right count keeps its shape.
  const bool keeps_shape = into.is_out() && into.tensor().numel() == length;
  Layout layout = contiguous_layout(keeps_shape ? into.tensor().sizes() : IntSpan(&length, 1));
  Recorder recorder = into.is_out() ? record_out(into) : Recorder("", {});
  return recorder.finish(
      produce(into, {std::move(layout), dtype, chosen.device_or_default(), StepKind::kNew},
              kGenerated, [&](const WriteGate& gate) {
                const auto count_by = [&](auto rule) {
                  gate.backend().tabulate(gate.output().data, dtype, length, {rule});
                };
                if (is_floating(dtype)) {
                  count_by(kernels::CountedReals{length, start.to_double(), step.to_double()});
                } else {
                  count_by(kernels::CountedIntegers{start.to_int(), step.to_int()});
                }
              }));
}

Tensor linspace(Scalar start, Scalar end, int64_t steps, const TensorOptions& options) {
  if (steps < 0) throw RuntimeError("linspace cannot make {} steps\nhelp: give 0 or more", steps);
  const Dtype dtype = options.dtype_or_float();
  if (steps == 1) return full(contiguous_layout({&steps, 1}), start, {dtype, options.device});
  if (steps > 1) refuse_bool(dtype);
  const double first = start.checked(dtype).number().to_double();
  const double last = end.checked(dtype).number().to_double();
  return produce(
      {}, {contiguous_layout({&steps, 1}), dtype, options.device_or_default(), StepKind::kNew},
      kGenerated, [&](const WriteGate& gate) {
        gate.backend().tabulate(gate.output().data, dtype, steps,
                                {kernels::EvenlySpaced(dtype, steps, first, last)});
      });
}

Tensor eye(int64_t rows, std::optional<int64_t> columns, const TensorOptions& options) {
  const Layout layout = contiguous_layout(DimVector{rows, columns.value_or(rows)});
  const Dtype dtype = options.dtype_or_float();
  return produce({}, {layout, dtype, options.device_or_default(), StepKind::kNew},
                 {Effect::kConstant}, [&](const WriteGate& gate) {
                   fill_elements(gate.backend(), gate.output(), 0);
                   fill_elements(gate.backend(),
                                 part_of(gate.output(), diagonal_layout(layout, 0, 0, 1)),
                                 Scalar(1).wrapped(dtype).bits);
                 });
}

}  // namespace tsh

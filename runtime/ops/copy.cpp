#include "runtime/ops/copy.h"

#include "kernels/common/backend.h"
#include "runtime/autograd/recorder.h"
#include "runtime/core/error.h"
#include "runtime/core/transfer.h"
#include "runtime/sparse/coo.h"

namespace tsh {
namespace {

// PyTorch has a shortcut between float32 and float16 that looks for no overlap.
bool converts_unchecked(const Tensor& destination, const Tensor& source) {
  const auto [narrow, wide] = std::minmax({destination.dtype(), source.dtype()});
  return narrow == Dtype::kFloat16 && wide == Dtype::kFloat32 &&
         same(destination.sizes(), source.sizes()) &&
         (same(destination.strides(), source.strides()) ||
          (is_contiguous(destination.layout()) && is_contiguous(source.layout())));
}

void copy_input(const WriteGate& gate) {
  copy_elements(gate.backend(), gate.output(), gate.input(0));
}

}  // namespace

void copy_elements(kernels::Backend& backend, const kernels::StridedView& to,
                   const kernels::StridedView& from) {
  if (element_count(to.sizes) > 0) backend.copy(kernels::plan_loop(to, {&from, 1}));
}

Tensor copy_into(const Tensor& destination, const Tensor& source) {
  if (destination.is_sparse() || source.is_sparse()) return sparse::copy_into(destination, source);
  const Dtype dtype = destination.dtype();
  Recorder recorder("CopyBackwards", {if_floating(dtype, destination), if_floating(dtype, source)},
                    Destination::in_place(destination));
  recorder.derive(1, {}, pass_through);
  if (source.coincides_with(destination)) return recorder.finish(count_write(destination));
  if (!broadcasts_to(source.sizes(), destination.sizes())) {
    throw RuntimeError(
        "a source of sizes {} does not broadcast to a destination of sizes {}\n"
        "matched from the right, each of the source's sizes must equal the destination's or be 1",
        tuple_text(source.sizes()), tuple_text(destination.sizes()));
  }
  const Tensor nearby = on_device(source, destination.device());
  const std::array inputs = {&nearby};
  const Write write = {
      Effect::kCopy, inputs,
      converts_unchecked(destination, source) ? Refuses::kNothing : Refuses::kPartialOverlap};
  return recorder.finish(write_in_place(destination, write, copy_input));
}

Tensor copy_as(const Tensor& input, Layout layout, Dtype dtype, StepKind kind) {
  const std::array inputs = {&input};
  const bool converts = dtype != input.dtype();
  Recorder recorder(converts ? "ToCopyBackward0" : "CloneBackward0",
                    {converts ? if_floating(dtype, input) : &input});
  recorder.derive(0, {}, pass_through);
  return recorder.finish(produce({}, {std::move(layout), dtype, input.device(), kind},
                                 {Effect::kCopy, inputs}, copy_input));
}

Tensor clone(const Tensor& input, MemoryFormat format) {
  if (input.is_sparse() && format == MemoryFormat::kPreserve) return sparse::clone(input);
  return copy_as(input, layout_like(input.layout(), format), input.dtype(), StepKind::kClone);
}

Tensor reshaped_copy(const Tensor& input, IntSpan sizes, StepKind kind) {
  const std::array inputs = {&input};
  return produce({}, {contiguous_layout(sizes), input.dtype(), input.device(), kind},
                 {Effect::kCopy, inputs}, [&](const WriteGate& gate) {
                   const Layout packed = contiguous_layout(input.sizes());
                   copy_elements(gate.backend(), part_of(gate.output(), packed), gate.input(0));
                 });
}

Tensor contiguous(const Tensor& input, MemoryFormat format) {
  require_dense(input);
  if (is_contiguous(input.layout(), format)) return unchanged(input);
  return copy_as(input, formatted_layout(input.sizes(), format), input.dtype(),
                 StepKind::kForcedCopy);
}

Tensor to(const Tensor& input, const Conversion& conversion) {
  if (input.is_sparse()) return sparse::to(input, conversion);
  const Dtype dtype = conversion.dtype.value_or(input.dtype());
  const Device device = conversion.device.value_or(input.device());
  const bool format_fits = conversion.format == MemoryFormat::kPreserve ||
                           conversion.format == suggested_format(input.layout());
  if (dtype == input.dtype() && device == input.device() && format_fits && !conversion.copy) {
    return unchanged(input);
  }
  Recorder recorder("ToCopyBackward0", {if_floating(dtype, input)});
  recorder.derive(0, {}, pass_through);
  return recorder.finish(copy_as(on_device(input, device),
                                 layout_like(input.layout(), conversion.format), dtype,
                                 conversion.copy ? StepKind::kClone : StepKind::kForcedCopy));
}

Tensor as_dtype(const Tensor& input, Dtype dtype) {
  return input.dtype() == dtype ? input : copy_as(input, layout_like(input.layout()), dtype);
}

}  // namespace tsh

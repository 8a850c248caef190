#include "runtime/ops/copy.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh {
namespace {

constexpr OpInfo kCopy = for_any_dtype({"copy_", "CopyBackwards", {Effect::kCopy}});
constexpr OpInfo kToCopy = for_any_dtype({"to", "ToCopyBackward0", {Effect::kCopy}});
constexpr OpInfo kClone =
    for_any_dtype({"clone", "CloneBackward0", {Effect::kCopy}, Gradient::kForwarded});

// PyTorch has a shortcut between float32 and float16 that looks for no overlap.
bool converts_unchecked(const Tensor& destination, const Tensor& source) {
  const DtypeSet both = {destination.dtype(), source.dtype()};
  return both.contains(Dtype::kFloat16) && both.contains(Dtype::kFloat32) &&
         same(destination.sizes(), source.sizes()) &&
         (same(destination.strides(), source.strides()) ||
          (is_contiguous(destination.layout()) && is_contiguous(source.layout())));
}

void copy_input(const WriteGate& gate) {
  copy_elements(gate.backend(), gate.output(), gate.input(0));
}

}  // namespace

Tensor copy_into(const Tensor& destination, const Tensor& source) {
  if (destination.is_sparse() || source.is_sparse()) return sparse::copy_into(destination, source);
  const Dtype dtype = destination.dtype();
  OpScope op(kCopy, {if_floating(dtype, destination), if_floating(dtype, source)},
             Destination::in_place(destination));
  op.derive(1, {}, pass_through);
  if (source.coincides_with(destination)) return op.finish(count_write(destination));
  if (!broadcasts_to(source.sizes(), destination.sizes())) {
    throw RuntimeError(
        "a source of sizes {} does not broadcast to a destination of sizes {}\n"
        "matched from the right, each of the source's sizes must equal the destination's or be 1",
        tuple_text(source.sizes()), tuple_text(destination.sizes()));
  }
  const Tensor nearby = on_device(source, destination.device());
  const std::array inputs = {&nearby};
  Write write = {kCopy.write, inputs};
  if (converts_unchecked(destination, source)) write.refuses = Refuses::kNothing;
  return op.write_in_place(write, copy_input);
}

Tensor copy_as(const Tensor& input, Layout layout, Dtype dtype, StepKind kind) {
  const bool converts = dtype != input.dtype();
  OpScope op(converts ? kToCopy : kClone, {converts ? if_floating(dtype, input) : &input});
  op.derive(0, {}, pass_through);
  return op.produce({std::move(layout), dtype, input.device(), kind},
                    {kClone.write, std::array{&input}}, copy_input);
}

Tensor clone(const Tensor& input, MemoryFormat format) {
  if (input.is_sparse() && format == MemoryFormat::kPreserve) return sparse::clone(input);
  return copy_as(input, layout_like(input.layout(), format), input.dtype(), StepKind::kClone);
}

Tensor contiguous(const Tensor& input, MemoryFormat format) {
  require_strided(input, IfSparse::kChecked);
  if (is_contiguous(input.layout(), format)) return unchanged(input, NoOp::kContiguous);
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
    return unchanged(input, NoOp::kSameDtypeAndDevice);
  }
  OpScope op(kToCopy, {if_floating(dtype, input)});
  op.derive(0, {}, pass_through);
  return op.finish(copy_as(on_device(input, device), layout_like(input.layout(), conversion.format),
                           dtype, conversion.copy ? StepKind::kClone : StepKind::kForcedCopy));
}

Tensor as_dtype(const Tensor& input, Dtype dtype) {
  return input.dtype() == dtype ? input : copy_as(input, layout_like(input.layout()), dtype);
}

Scalar item(const Tensor& tensor) {
  if (tensor.numel() != 1) {
    throw RuntimeError(
        "a tensor of sizes {} has {} elements, so it is not one number\nhelp: index or reduce it "
        "first, or use tolist()",
        tuple_text(tensor.sizes()), tensor.numel());
  }
  if (tensor.device() == Device::kMeta) {
    throw RuntimeError("a meta tensor has a layout but no value\nhelp: make the tensor on the cpu");
  }
  if (tensor.is_sparse()) return item(sparse::to_dense(shallow_copy(tensor, Counter::kShared)));
  return element_at(on_host(tensor), DimVector(tensor.rank(), 0));
}

}  // namespace tsh

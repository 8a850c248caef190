#include "runtime/ops/fill.h"

#include "kernels/common/backend.h"
#include "runtime/core/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"
#include "runtime/sparse/coo.h"

namespace tsh {
namespace {

// The same elements in fewer visits: expanded dimensions are dropped, and windows that overlap or
// touch become one run.
Layout merged_windows(const kernels::StridedView& view) {
  Layout sorted;
  for (size_t d = 0; d < view.sizes.size(); ++d) {
    if (view.sizes[d] == 1 || view.strides[d] == 0) continue;
    const auto place = std::ranges::lower_bound(sorted.strides(), view.strides[d], std::greater());
    sorted.insert(static_cast<int>(place - sorted.strides().begin()), view.sizes[d],
                  view.strides[d]);
  }
  for (int outer = sorted.rank() - 2; outer >= 0; --outer) {
    const int inner = outer + 1;
    const int64_t hop = sorted.stride(outer) / sorted.stride(inner);
    if (sorted.stride(outer) % sorted.stride(inner) != 0 || hop > sorted.size(inner)) continue;
    sorted.sizes()[inner] += (sorted.size(outer) - 1) * hop;
    sorted.erase(outer);
  }
  return sorted;
}

Tensor fill_with(const Tensor& destination, Element element, bool allows_expanded) {
  return write_in_place(
      destination, {.effect = Effect::kConstant, .allows_expanded = allows_expanded},
      [&](const WriteGate& gate) { fill_elements(gate.backend(), gate.output(), element.bits); });
}

}  // namespace

void check_mask(const Tensor& mask) {
  if (mask.dtype() == Dtype::kBool) return;
  throw RuntimeError("the mask must be bool, not {}\nhelp: use mask.bool() or a comparison",
                     name_of(mask.dtype()));
}

Element fill_element(Scalar value, Dtype dtype, int64_t numel) {
  // PyTorch's shortcut for a single element lets a 16-bit float overflow to infinity.
  return numel == 1 && is_16_bit_float(dtype) ? value.wrapped(dtype) : value.checked(dtype);
}

Scalar fill_value(const Operand& value, Device device) {
  if (!value.is_tensor()) return value.number();
  const Tensor& tensor = value.tensor();
  if (tensor.rank() != 0) {
    throw RuntimeError(
        "{} takes a number or a zero-dimensional tensor, not one of sizes {}\nhelp: to write "
        "several values, assign them: x[...] = values",
        current_operation.name, tuple_text(tensor.sizes()));
  }
  return tensor.device() == Device::kMeta && device == Device::kMeta ? Scalar(0) : item(tensor);
}

void fill_elements(kernels::Backend& backend, const kernels::StridedView& view, uint64_t bits) {
  if (view.data == nullptr) return;
  if (view.sizes.size() < 2 && std::ranges::count(view.strides, 0) == 0)
    return backend.fill(kernels::plan_loop(view), bits);
  backend.fill(kernels::plan_loop(part_of(view, merged_windows(view))), bits);
}

Tensor fill(const Tensor& destination, const Operand& value) {
  const Scalar number = fill_value(value, destination.device());
  // To PyTorch, filling with a tensor is a copy.
  const bool copies = value.is_tensor();
  Recorder recorder(copies ? "FillBackward3" : "FillBackward2", {&destination, tensor_in(value)},
                    Destination::in_place(destination));
  recorder.derive(1, {}, pass_through);
  const Dtype dtype = destination.dtype();
  return recorder.finish(fill_with(
      destination,
      copies ? number.wrapped(dtype) : fill_element(number, dtype, destination.numel()), !copies));
}

Tensor fill_zeros(const Tensor& destination) {
  Recorder recorder("ZeroBackward0", {&destination}, Destination::in_place(destination));
  return recorder.finish(destination.is_sparse() ? sparse::fill_zeros(destination)
                                                 : fill(destination, 0));
}

[[gnu::flatten]] Tensor assign_number(const Tensor& destination, Scalar value) {
  Recorder recorder(destination.rank() == 0 ? "CopyBackwards" : "FillBackward3",
                    {&destination, nullptr}, Destination::in_place(destination));
  recorder.list(1, true);
  return recorder.finish(
      fill_with(destination, fill_element(value, destination.dtype(), 1), false));
}

Tensor fill_diagonal(const Tensor& destination, Scalar value, bool wrap) {
  const IntSpan sizes = destination.sizes();
  const bool cube = std::ranges::adjacent_find(sizes, std::not_equal_to()) == sizes.end();
  if (destination.rank() < 2 || (destination.rank() > 2 && !cube)) {
    throw RuntimeError(
        "fill_diagonal_ needs a matrix, or dimensions that are all equal, not sizes {}\nhelp: for "
        "a batch, use x.diagonal(dim1=-2, dim2=-1).fill_(value)",
        tuple_text(sizes));
  }
  const int64_t rows = sizes[0];
  const int64_t columns = sizes[1];
  int64_t step = 0;
  for (const int64_t stride : destination.strides()) step = checked_add(step, stride);
  const auto fill_run = [&](int64_t length, int64_t first_row) {
    const int64_t offset =
        checked_add(destination.offset(), checked_mul(first_row, destination.stride(0)));
    return as_strided(destination, DimVector{length}, DimVector{step}, offset);
  };
  const Tensor main = fill_run(std::min(rows, columns), 0);
  if (!wrap || destination.rank() > 2 || rows <= columns + 1) {
    fill(main, value);
    return destination;
  }
  // After each square block and one skipped row, the diagonal starts again.
  const int64_t rest = (checked_mul(rows - columns - 1, columns) + columns) / (columns + 1);
  const Tensor wrapped = fill_run(rest, columns + 1);
  fill(main, value);
  fill(wrapped, value);
  return destination;
}

void derive_masked_fill(Recorder& recorder, const Tensor& mask) {
  recorder.derive(0, {mask}, [](const Backward& b) { return masked_fill(b.grad, b[0], 0); });
  recorder.derive(1, {mask}, [](const Backward& b) {
    return reshape(sum(where(b[0], b.grad, 0), {}, false), b.sizes);
  });
}

Tensor masked_fill(const Tensor& input, const Tensor& mask, const Operand& value,
                   Destination into) {
  check_mask(mask);
  Recorder recorder(value.is_tensor() ? "MaskedFillBackward1" : "MaskedFillBackward0",
                    {&input, tensor_in(value)}, into);
  derive_masked_fill(recorder, mask);
  const DimVector sizes = broadcast_sizes(input.sizes(), mask.sizes());
  const Element element = fill_value(value, input.device()).checked(input.dtype());
  const auto fill_masked = [&](const WriteGate& gate, const kernels::StridedView& picked) {
    gate.backend().fill(kernels::plan_loop(gate.output(), {&picked, 1}), element.bits);
  };
  if (into.is_fresh()) {
    const std::array inputs = {&input, &mask};
    return recorder.finish(produce(into,
                                   {contiguous_layout(sizes), input.dtype(), common_device(inputs)},
                                   {Effect::kPointwise, inputs}, [&](const WriteGate& gate) {
                                     copy_elements(gate.backend(), gate.output(), gate.input(0));
                                     fill_masked(gate, gate.input(1));
                                   }));
  }
  if (!same(sizes, input.sizes())) {
    throw RuntimeError(
        "a mask of sizes {} does not broadcast to the tensor's sizes {}\nhelp: masked_fill, "
        "without the underscore, can give a larger result",
        tuple_text(mask.sizes()), tuple_text(input.sizes()));
  }
  const std::array inputs = {&mask};
  const Write write = {.effect = Effect::kConstant,
                       .inputs = inputs,
                       .allows_expanded = true,
                       .stores = {.mask = &mask}};
  return recorder.finish(write_in_place(
      input, write, [&](const WriteGate& gate) { fill_masked(gate, gate.input(0)); }));
}

}  // namespace tsh

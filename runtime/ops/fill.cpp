#include "runtime/ops/fill.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kFill = for_any_dtype(
    {"fill_", "FillBackward2", {.effect = Effect::kConstant, .allows_expanded = true}});
// To PyTorch, filling with a tensor is a copy, and so is assigning a number.
constexpr OpInfo kFillByCopy = for_any_dtype({"fill_", "FillBackward3", {Effect::kConstant}});
constexpr OpInfo kZero =
    for_any_dtype({.name = "zero_", .backward = "ZeroBackward0", .if_sparse = IfSparse::kAccept});
constexpr OpInfo kMaskedFill = for_any_dtype({"masked_fill", "MaskedFillBackward0", kFill.write});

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

void fill_planned(kernels::Backend& backend, const kernels::LoopPlan& plan, Element element) {
  backend.fill(plan, element.bits);
  if (is_complex(element.dtype))
    backend.fill(plan_for_part(plan, Part::kImaginary), element.imaginary_bits());
}

Tensor fill_with(OpScope& op, const WritePolicy& policy, Element element) {
  return op.write_in_place({policy}, [&](const WriteGate& gate) {
    fill_elements(gate.backend(), gate.output(), element);
  });
}

}  // namespace

void check_mask(const Tensor& mask) {
  if (mask.dtype() == Dtype::kBool) return;
  throw RuntimeError("the mask must be bool, not {}\nhelp: use mask.bool() or a comparison",
                     name_of(mask.dtype()));
}

Element fill_element(Scalar value, Dtype dtype, int64_t numel) {
  // PyTorch's shortcut for a single element lets a narrow float overflow.
  return numel == 1 && is_floating(dtype) && element_size(dtype) <= 2 ? value.wrapped(dtype)
                                                                      : value.checked(dtype);
}

Scalar fill_value(const Operand& value, Device device) {
  if (!value.is_tensor()) return value.number();
  const Tensor& tensor = value.tensor();
  if (tensor.rank() != 0) {
    throw RuntimeError(
        "{} takes a number or a zero-dimensional tensor, not one of sizes {}\nhelp: to write "
        "several values, assign them: x[...] = values",
        context.operation.name, tuple_text(tensor.sizes()));
  }
  return tensor.device() == Device::kMeta && device == Device::kMeta ? Scalar(0) : item(tensor);
}

void fill_elements(kernels::Backend& backend, const kernels::StridedView& view, Element element) {
  if (view.data == nullptr) return;
  if (view.sizes.size() < 2 && std::ranges::count(view.strides, 0) == 0)
    return fill_planned(backend, kernels::plan_loop(view), element);
  fill_planned(backend, kernels::plan_loop(part_of(view, merged_windows(view))), element);
}

Tensor fill(const Tensor& destination, const Operand& value) {
  const OpInfo& info = value.is_tensor() ? kFillByCopy : kFill;
  const Scalar number = fill_value(value, destination.device());
  OpScope op(info, {&destination, tensor_in(value)}, Destination::in_place(destination));
  op.derive(1, {}, pass_through);
  const Dtype dtype = destination.dtype();
  return fill_with(
      op, info.write,
      value.is_tensor() ? number.wrapped(dtype) : fill_element(number, dtype, destination.numel()));
}

Tensor fill_zeros(const Tensor& destination) {
  OpScope op(kZero, {&destination}, Destination::in_place(destination));
  if (destination.is_sparse()) return op.finish(sparse::fill_zeros(destination));
  return fill_with(op, kFill.write, {0, destination.dtype()});
}

[[gnu::flatten]] Tensor assign_number(const Tensor& destination, Scalar value) {
  OpScope op(kFillByCopy, {&destination, nullptr}, Destination::in_place(destination));
  if (destination.rank() == 0) op.rename("CopyBackwards");
  op.list(1, true);
  return fill_with(op, kFillByCopy.write, fill_element(value, destination.dtype(), 1));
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
  const auto diagonal_view = [&](int64_t length, int64_t first_row) {
    const int64_t offset =
        checked_add(destination.offset(), checked_mul(first_row, destination.stride(0)));
    return as_strided(destination, DimVector{length}, DimVector{step}, offset);
  };
  const Tensor main = diagonal_view(std::min(rows, columns), 0);
  if (!wrap || destination.rank() > 2 || rows <= columns + 1) {
    fill(main, value);
    return destination;
  }
  // After each square block and one skipped row, the diagonal starts again.
  const int64_t rest = (checked_mul(rows - columns - 1, columns) + columns) / (columns + 1);
  const Tensor wrapped = diagonal_view(rest, columns + 1);
  fill(main, value);
  fill(wrapped, value);
  return destination;
}

void derive_masked_fill(OpScope& op, const Tensor& mask) {
  op.derive(0, {mask}, [](const Backward& b) { return masked_fill(b.grad, b[0], 0); });
  op.derive(1, {mask}, [](const Backward& b) {
    return reshape(sum(where(b[0], b.grad, 0), {}, false), b.sizes);
  });
}

Tensor masked_fill(const Tensor& input, const Tensor& mask, const Operand& value,
                   Destination into) {
  check_mask(mask);
  OpScope op(kMaskedFill, {&input, tensor_in(value)}, into);
  if (value.is_tensor()) op.rename("MaskedFillBackward1");
  derive_masked_fill(op, mask);
  const DimVector sizes = broadcast_sizes(input.sizes(), mask.sizes());
  const Element element = fill_value(value, input.device()).checked(input.dtype());
  const auto fill_masked = [&](const WriteGate& gate, const kernels::StridedView& picked) {
    fill_planned(gate.backend(), kernels::plan_loop(gate.output(), {&picked, 1}), element);
  };
  if (into.is_fresh()) {
    const std::array inputs = {&input, &mask};
    return op.produce({contiguous_layout(sizes), input.dtype(), common_device(inputs)},
                      {kMaskedFill.write, inputs}, [&](const WriteGate& gate) {
                        copy_elements(gate.backend(), gate.output(), gate.input(0));
                        fill_masked(gate, gate.input(1));
                      });
  }
  if (!same(sizes, input.sizes())) {
    throw RuntimeError(
        "a mask of sizes {} does not broadcast to the tensor's sizes {}\nhelp: masked_fill, "
        "without the underscore, can give a larger result",
        tuple_text(mask.sizes()), tuple_text(input.sizes()));
  }
  const std::array inputs = {&mask};
  Write write = {kMaskedFill.write, inputs};
  write.stores.mask = &mask;
  return op.write_in_place(write, [&](const WriteGate& gate) { fill_masked(gate, gate.input(0)); });
}

}  // namespace tsh

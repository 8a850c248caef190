#include "runtime/ops/view_copies.h"

#include <set>
#include <string>

#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

// For an operation whose out= form PyTorch generates from the fresh one.
constexpr OpInfo generated_op(std::string_view name, std::string_view backward = "") {
  return for_any_dtype(
      {.name = name, .backward = backward, .out_with_grad = OutWithGrad::kRecordWithoutDerivative});
}

constexpr OpInfo kCopyOfView = generated_op("view_copy");
constexpr OpInfo kNarrowCopy = for_any_dtype(
    {.name = "narrow_copy", .backward = "NarrowCopyBackward0", .if_sparse = IfSparse::kLeftOut});
constexpr OpInfo kSliceScatter = generated_op("slice_scatter", "SliceScatterBackward0");
constexpr OpInfo kSelectScatter = for_any_dtype({"select_scatter", "SelectScatterBackward0"});
constexpr OpInfo kDiagonalScatter = for_any_dtype({"diagonal_scatter", "DiagonalScatterBackward0"});
constexpr OpInfo kAsStridedScatter =
    for_any_dtype({"as_strided_scatter", "AsStridedScatterBackward0"});

// A node does not own its name, so each name is kept here for good.
std::string_view with_copy_suffix(std::string_view node) {
  static auto& names = *new std::set<std::string>();
  return *names.insert(std::string(node) + "_copy").first;
}

// PyTorch finishes `values` before it touches out=, so that may overlap any input.
Tensor store_finished(OpScope& op, const Tensor& values) {
  if (op.into().is_fresh()) return op.finish(values);
  return op.store(values, {contiguous_layout(values.sizes()), values.dtype(), values.device()},
                  {{}, std::array{&values}});
}

Tensor packed_copy(const Tensor& tensor) {
  const autograd::Pause unrecorded;
  return copy_as(tensor, contiguous_layout(tensor.sizes()), tensor.dtype());
}

// PyTorch's clone_preserve_strides.
Tensor clone_with_storage(const Tensor& input) {
  if (is_expanded(input.layout()) && input.numel() > 0) return clone(input);
  input.require_in_bounds();
  const DimVector count = {input.storage().nbytes() / input.element_size()};
  const Tensor all = clone(make_view(input, contiguous_layout(count)));
  Tensor copy = shallow_copy(all, Counter::kShared, input.layout(), input.dtype());
  record_step(copy, StepKind::kCopy, &input);
  return copy;
}

// Turns the layout of a tensor into that of the part that is written to.
using PartOf = std::function<Layout(Layout)>;

Tensor view_of_part(const Tensor& whole, const PartOf& part) {
  return make_view(whole, part(whole.layout()));
}

Tensor write_into_copy(OpScope& op, const Tensor& input, const Tensor& source, const PartOf& part) {
  const Tensor copy = clone_with_storage(input);
  const Tensor target = view_of_part(copy, part);
  if (!same(source.sizes(), target.sizes())) {
    throw RuntimeError(
        "{} writes to a part of sizes {}, but src has sizes {}\nhelp: it does not broadcast, so "
        "expand or reshape src first",
        context.operation.name, tuple_text(target.sizes()), tuple_text(source.sizes()));
  }
  copy_into(target, source);
  return store_finished(op, copy);
}

// For a part that is the same elements whatever the strides are, and so is the same of a gradient.
Tensor scatter_to_part(const OpInfo& info, const Tensor& input, const Tensor& source,
                       const PartOf& part, const Destination& into = {}) {
  OpScope op(info, {&input, &source}, into);
  op.derive(0, {}, [part](const Backward& b) {
    Tensor rest = clone(b.grad);
    fill_zeros(view_of_part(rest, part));
    return rest;
  });
  op.derive(1, {}, [part](const Backward& b) { return view_of_part(b.grad, part); });
  return write_into_copy(op, input, source, part);
}

}  // namespace

Tensor copy_of_view(const Tensor& input, const std::function<Tensor()>& take_view,
                    const Destination& into, std::string_view node) {
  if (into.is_out()) {
    OpScope op(kCopyOfView, {&input}, into);
    return store_finished(op, packed_copy(take_view()));
  }
  require_strided(input, IfSparse::kLeftOut);
  const Tensor seen = take_view();
  Tensor copy = packed_copy(seen);
  if (autograd::Node* made_by = autograd::is_recording() ? autograd::grad_fn(seen) : nullptr) {
    made_by->name = node.empty() ? with_copy_suffix(made_by->name) : node;
    autograd::set_grad_fn(copy, Ref(made_by));
  }
  return copy;
}

Tensor narrow_copy(const Tensor& input, int64_t dim, int64_t start, int64_t length,
                   Destination into) {
  // For a dim past the end, PyTorch raises another class here than in narrow.
  if (dim >= input.rank()) {
    throw RuntimeError("dim {} does not exist in sizes {}\nhelp: give one below {}", dim,
                       tuple_text(input.sizes()), input.rank());
  }
  const auto take_view = [&] { return narrow(input, dim, start, length); };
  if (into.is_fresh()) return copy_of_view(input, take_view, into, kNarrowCopy.backward);
  // Alone among its kin, it refuses out= under autograd.
  OpScope op(kNarrowCopy, {&input}, into);
  return store_finished(op, packed_copy(take_view()));
}

Tensor slice_scatter(const Tensor& input, const Tensor& source, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step,
                     Destination into) {
  const auto part = [=](Layout layout) {
    const int d = wrap_real_dim(dim, layout.rank());
    if (step <= 0) throw RuntimeError("a slice's step is {}\nhelp: give 1 or more", step);
    slice_in(layout, d, start, stop, step);
    return layout;
  };
  return scatter_to_part(kSliceScatter, input, source, part, into);
}

Tensor select_scatter(const Tensor& input, const Tensor& source, int64_t dim, int64_t index) {
  return scatter_to_part(kSelectScatter, input, source, [=](Layout layout) {
    select_in(layout, wrap_real_dim(dim, layout.rank()), index);
    return layout;
  });
}

Tensor diagonal_scatter(const Tensor& input, const Tensor& source, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  return scatter_to_part(kDiagonalScatter, input, source, [=](const Layout& layout) {
    return diagonal_layout(layout, offset, dim1, dim2);
  });
}

Tensor as_strided_scatter(const Tensor& input, const Tensor& source, IntSpan sizes, IntSpan strides,
                          std::optional<int64_t> offset) {
  OpScope op(kAsStridedScatter, {&input, &source});
  if (autograd::requires_grad(input) && !is_contiguous(input.layout())) {
    throw RuntimeError(
        "as_strided_scatter needs a contiguous input if that requires grad, but got sizes {} and "
        "strides {}\nhelp: call .contiguous() first",
        tuple_text(input.sizes()), tuple_text(input.strides()));
  }
  const Layout whole = is_expanded(input.layout()) && input.numel() > 0
                           ? layout_like(input.layout())
                           : input.layout();
  const Layout part = explicit_layout(sizes, strides, offset.value_or(whole.offset));
  // The part is a matter of memory, so the gradient must first lie in memory as the result does.
  const auto laid_out = [=](const Tensor& grad) {
    const DimVector count = {std::max(whole.end_offset(), part.end_offset())};
    const Tensor memory = zeros(contiguous_layout(count), TensorOptions().like(grad));
    return copy_into(make_view(memory, whole), grad);
  };
  op.derive(0, {}, [=](const Backward& b) {
    Tensor rest = laid_out(b.grad);
    fill_zeros(make_view(rest, part));
    return rest;
  });
  op.derive(1, {}, [=](const Backward& b) { return make_view(laid_out(b.grad), part); });
  return write_into_copy(op, input, source, [&](const Layout& /*copy*/) { return Layout(part); });
}

}  // namespace tsh

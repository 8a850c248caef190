#include "runtime/engine/strided_gradients.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/views.h"

namespace tsh::autograd {
namespace {

// Zeros for the stretch of a storage that two layouts span together.
class Stretch {
 public:
  Stretch(const Layout& a, const Layout& b, const Tensor& like)
      : first_(std::min(start_of(a, b), start_of(b, a))),
        buffer_(zeros(contiguous_layout(
                          DimVector{std::max({a.end_offset(), b.end_offset(), first_}) - first_}),
                      TensorOptions().like(like))) {}

  Tensor operator[](const Layout& layout) const { return make_view(buffer_, moved(layout)); }
  void add(const Layout& layout, const Tensor& grad) const {
    add_to_part(buffer_, moved(layout), grad);
  }

  // Indices that address one element share its gradient equally (PyTorch's as_strided_backward).
  Tensor shared_out(const Layout& layout) const {
    if (!may_overlap_itself(layout)) return (*this)[layout];
    const Tensor counts = zeros(buffer_.layout(), TensorOptions().like(buffer_));
    add_to_part(counts, moved(layout),
                expand(full({}, 1, TensorOptions().like(buffer_)), layout.sizes()));
    return make_view(buffer_ / clamp_min(counts, 1), moved(layout));
  }

 private:
  // An empty layout may sit anywhere.
  static int64_t start_of(const Layout& layout, const Layout& other) {
    return layout.empty() ? other.offset : layout.offset;
  }
  Layout moved(const Layout& layout) const {
    return {layout, layout.empty() ? 0 : layout.offset - first_};
  }

  int64_t first_;
  Tensor buffer_;
};

Tensor as_strided_gradient(const Tensor& grad, const Layout& input, const Layout& seen) {
  if (seen.empty()) return zeros(contiguous_layout(input.sizes()), TensorOptions().like(grad));
  const Stretch sums(input, seen, grad);
  sums.add(seen, grad);
  return sums.shared_out(input);
}

Tensor gradient_outside(const Tensor& grad, const Layout& whole, const Layout& part) {
  if (is_expanded(part)) {
    throw RuntimeError(
        "backward cannot pass through a write to an expanded view, of sizes {} and strides "
        "{}\nhelp: write to the tensor before expanding it, or to a .clone() of the view",
        tuple_text(part.sizes()), tuple_text(part.strides()));
  }
  const Stretch stretch(whole, part, grad);
  copy_into(stretch[whole], grad);
  fill(stretch[part], 0);
  return stretch[whole];
}

Tensor gradient_inside(const Tensor& grad, const Layout& whole, const Layout& part) {
  if (!lies_within(part, whole)) {
    throw RuntimeError(
        "backward cannot pass through a write to a view that leaves its base: sizes {}, strides {} "
        "and offset {}, against {}, {} and {}\nhelp: write to a .clone() of the view",
        tuple_text(part.sizes()), tuple_text(part.strides()), part.offset,
        tuple_text(whole.sizes()), tuple_text(whole.strides()), whole.offset);
  }
  if (same(grad.strides(), whole.strides()) && is_non_overlapping_and_dense(whole) &&
      !may_overlap_itself(part)) {
    const Tensor inside = make_view(grad, {part, grad.offset() + part.offset - whole.offset});
    return clone(inside, MemoryFormat::kContiguous);
  }
  const Stretch stretch(whole, part, grad);
  copy_into(stretch[whole], grad);
  return clone(stretch.shared_out(part), MemoryFormat::kContiguous);
}

// Restates the edge and the gradient in the floats that the storage holds.
Tensor gradient_between_readings(const StridedEdge& edge, const Tensor& grad) {
  using enum StridedEdge::Kind;
  const auto in_floats = [](const Layout& layout, Reading reading) {
    return reading.in_pairs ? layout_of_parts(layout) : layout;
  };
  const Reading result = edge.kind == kAsStrided ? edge.part_reading : edge.whole_reading;
  const Reading input = edge.kind == kInside ? edge.part_reading : edge.whole_reading;
  const Tensor stored = resolve_conj(flip_signs(grad, result.signs));
  const Tensor floats = strided_gradient({edge.kind, in_floats(edge.part, edge.part_reading),
                                          in_floats(edge.whole, edge.whole_reading)},
                                         result.in_pairs ? view_as_real(stored) : stored);
  return flip_signs(
      input.in_pairs ? view_as_complex(clone(floats, MemoryFormat::kContiguous)) : floats,
      input.signs);
}

}  // namespace

void refuse_misfit(IntSpan gradient, IntSpan tensor) {
  throw RuntimeError(
      "a gradient of sizes {} does not fit a tensor of sizes {}\nits layout was changed where "
      "autograd could not see, under no_grad or through .data",
      tuple_text(gradient), tuple_text(tensor));
}

Tensor sum_to(const Tensor& grad, IntSpan sizes) {
  if (same(grad.sizes(), sizes)) return grad;
  if (!broadcasts_to(sizes, grad.sizes())) refuse_misfit(grad.sizes(), sizes);
  const auto added = static_cast<int>(grad.rank() - std::ssize(sizes));
  DimVector dims;
  for (int d = 0; d < grad.rank(); ++d) {
    if (d < added || sizes[d - added] != grad.size(d)) dims.push_back(d);
  }
  const Tensor sums = sum(grad, dims, !sizes.empty());
  return same(sums.sizes(), sizes) ? sums : view(sums, sizes);
}

void add_to_part(const Tensor& buffer, const Layout& part, const Tensor& grad) {
  if (part.empty()) return;
  const Layout distinct = without_repeats(part);
  const Tensor values = sum_to(grad, distinct.sizes());
  if (!may_overlap_itself(distinct)) {
    const Tensor target = make_view(buffer, distinct);
    add(target, values, 1, Destination::in_place(target));
    return;
  }
  check_bounds(distinct, buffer.dtype(), buffer.storage());
  const Selection all = {distinct, zeros({}, {Dtype::kInt64, Device::kCpu})};
  const Tensor rest = make_view(
      buffer, {contiguous_layout(DimVector{buffer.numel() - distinct.offset}), distinct.offset});
  store_selection(rest, all, values, Combine::kAdd);
}

Tensor strided_gradient(const StridedEdge& edge, const Tensor& grad) {
  if (edge.part_reading != edge.whole_reading) return gradient_between_readings(edge, grad);
  if (edge.kind == StridedEdge::Kind::kAsStrided)
    return as_strided_gradient(grad, edge.whole, edge.part);
  return (edge.kind == StridedEdge::Kind::kOutside ? gradient_outside : gradient_inside)(
      grad, edge.whole, edge.part);
}

}  // namespace tsh::autograd

#include "runtime/ops/differences.h"

#include <vector>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/join.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

// PyTorch's mul and div for a C++ number, which unlike those that Python reaches save nothing.
Tensor scaled_as(std::string_view node, const Tensor& x, double factor) {
  OpScope op({"mul", node}, {&x});
  op.derive(0, {}, [=](const Backward& b) { return b.grad * factor; });
  return op.finish(x * factor);
}

Tensor without_first_along(const Tensor& x, int dim) { return slice(x, dim, 1, x.size(dim)); }
Tensor without_last_along(const Tensor& x, int dim) {
  return slice(x, dim, 0, std::max<int64_t>(x.size(dim) - 1, 0));
}

Tensor with_ends(const Tensor& input, int64_t dim, const std::optional<Tensor>& prepend,
                 const std::optional<Tensor>& append) {
  if (!prepend && !append) return input;
  std::vector<Tensor> parts;
  for (const std::optional<Tensor>& part : {prepend, std::optional(input), append}) {
    if (!part) continue;
    // cat would skip a tensor of sizes (0,).
    if (part->rank() != input.rank()) {
      throw RuntimeError(
          "diff cannot join sizes {} to sizes {}, as their ranks differ\nhelp: keep dim {} with "
          "unsqueeze or keepdim=True",
          tuple_text(part->sizes()), tuple_text(input.sizes()), dim);
    }
    parts.push_back(*part);
  }
  return cat(parts, dim);
}

void refuse_bool_areas(const Tensor& y, const Operand& spacing) {
  if (y.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  if (spacing.dtype() == Dtype::kBool) {
    refuse_dtype(Dtype::kBool, "give numbers for x or dx",
                 spacing.is_tensor() ? kNotImplementedError : kRuntimeError);
  }
}

// Twice the area between each two neighbours.
Tensor doubled_areas(const Tensor& y, const Tensor& positions, int dim) {
  DimVector sizes(std::max(y.rank() - positions.rank(), 0), 1);
  sizes.append(positions.sizes());
  if (positions.rank() == 1) {
    if (positions.size(0) != y.size(dim)) {
      throw RuntimeError(
          "x has {} positions, but dim {} of sizes {} has {} values\nhelp: give one for each",
          positions.size(0), dim, tuple_text(y.sizes()), y.size(dim));
    }
    std::swap(sizes[dim], sizes[sizes.size() - 1]);
  }
  const Tensor aligned = same(sizes, positions.sizes()) ? positions : view(positions, sizes);
  const Tensor widths = sub(without_first_along(aligned, dim), without_last_along(aligned, dim));
  return (without_last_along(y, dim) + without_first_along(y, dim)) * widths;
}

}  // namespace

Tensor diff(const Tensor& input, int64_t order, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append, Destination into) {
  if (input.rank() == 0) {
    throw RuntimeError(
        "diff needs a dimension, but the tensor is zero-dimensional\nhelp: add one with x[None]");
  }
  if (order < 0) throw RuntimeError("n must be 0 or more, not {}\nhelp: cumsum undoes diff", order);
  Tensor result = with_ends(input, dim, prepend, append);
  if (order == 0) {
    if (into.is_out()) return copy_to_out(input, into);
    return copy_into(zeros(layout_like(input.layout()), TensorOptions().like(input)), input);
  }
  const int d = wrap_dim(dim, input.rank());

  // Without out=, an empty dimension takes no step, so the result may be the input itself.
  if (result.size(d) == 0 && into.is_out()) {
    throw IndexError(
        "diff cannot take out= for the empty dim {} of sizes {}\nhelp: use the result that it "
        "returns",
        d, tuple_text(result.sizes()));
  }
  order = std::min(order, result.size(d));
  const int functor =
      result.dtype() == Dtype::kBool ? kFunctor<kernels::LogicalXor> : kFunctor<kernels::Subtract>;
  for (int64_t left = order; left > 0; --left) {
    const std::array<Operand, 2> neighbours = {without_first_along(result, d),
                                               without_last_along(result, d)};
    result = pointwise(functor, neighbours, left == 1 ? into : Destination());
  }
  return result;
}

Tensor trapezoid(const Tensor& y, const Operand& spacing, int64_t dim) {
  const int d = wrap_real_dim(dim, y.rank());
  const DimVector along = {d};
  if (y.size(d) == 0) {
    return fill_zeros(
        zeros(contiguous_layout(sum(y, along, false).sizes()), TensorOptions().like(y)));
  }
  refuse_bool_areas(y, spacing);
  if (spacing.is_tensor())
    return scaled_as("DivBackward1", sum(doubled_areas(y, spacing.tensor(), d), along, false), 0.5);
  const Tensor total = sum(y, along, false);
  const Tensor ends = scaled_as("MulBackward1", select(y, d, 0) + select(y, d, -1), 0.5);
  return scaled_as("MulBackward1", total - ends, spacing.number().to_double());
}

Tensor cumulative_trapezoid(const Tensor& y, const Operand& spacing, int64_t dim) {
  refuse_bool_areas(y, spacing);
  const int d = wrap_real_dim(dim, y.rank());
  if (spacing.is_tensor())
    return scaled_as("DivBackward1", cumsum(doubled_areas(y, spacing.tensor(), d), d), 0.5);
  const Tensor pairs = without_last_along(y, d) + without_first_along(y, d);
  return cumsum(scaled_as("MulBackward1", pairs, spacing.number().to_double() / 2), d);
}

}  // namespace tsh

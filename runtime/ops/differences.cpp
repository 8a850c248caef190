#include "runtime/ops/differences.h"

#include <vector>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/join.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kTrapezoid = {.name = "trapezoid", .if_sparse = IfSparse::kLeftOut};

Tensor without_first_along(const Tensor& x, int dim) { return slice(x, dim, 1, x.size(dim)); }
Tensor without_last_along(const Tensor& x, int dim) {
  return slice(x, dim, 0, std::max<int64_t>(x.size(dim) - 1, 0));
}

Tensor with_ends(const Tensor& input, int dim, const std::optional<Tensor>& prepend,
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

void refuse_bool_areas(const Tensor& heights, const Operand& spacing) {
  if (heights.dtype() == Dtype::kBool || spacing.dtype() == Dtype::kBool)
    refuse_dtype(Dtype::kBool);
}

// Twice the area between each two neighbours.
Tensor doubled_areas(const Tensor& heights, const Tensor& positions, int dim) {
  DimVector sizes(std::max(heights.rank() - positions.rank(), 0), 1);
  sizes.append(positions.sizes());
  if (positions.rank() == 1) {
    if (positions.size(0) != heights.size(dim)) {
      throw RuntimeError(
          "x has {} positions, but dim {} of sizes {} has {} values\nhelp: give one for each",
          positions.size(0), dim, tuple_text(heights.sizes()), heights.size(dim));
    }
    std::swap(sizes[dim], sizes[sizes.size() - 1]);
  }
  const Tensor aligned = same(sizes, positions.sizes()) ? positions : view(positions, sizes);
  const Tensor widths = sub(without_first_along(aligned, dim), without_last_along(aligned, dim));
  return (without_last_along(heights, dim) + without_first_along(heights, dim)) * widths;
}

}  // namespace

Tensor diff(const Tensor& input, int64_t order, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append, Destination into) {
  if (input.rank() == 0) {
    throw RuntimeError(
        "diff needs a dimension, but the tensor is zero-dimensional\nhelp: add one with x[None]");
  }
  if (order < 0) throw RuntimeError("n must be 0 or more, not {}\nhelp: cumsum undoes diff", order);
  const int d = wrap_dim(dim, input.rank());
  const Tensor joined = with_ends(input, d, prepend, append);
  Tensor result = order == 0 ? input : joined;
  order = std::min(order, result.size(d));
  if (order == 0 && into.is_out()) return copy_to_out(result, into);
  if (order == 0)
    return copy_into(zeros(layout_like(result.layout()), TensorOptions().like(result)), result);
  const int functor =
      result.dtype() == Dtype::kBool ? kFunctor<kernels::LogicalXor> : kFunctor<kernels::Subtract>;
  for (int64_t left = order; left > 0; --left) {
    const std::array<Operand, 2> neighbours = {without_first_along(result, d),
                                               without_last_along(result, d)};
    result = pointwise(functor, neighbours, left == 1 ? into : Destination());
  }
  return result;
}

Tensor trapezoid(const Tensor& heights, const Operand& spacing, int64_t dim) {
  const int d = wrap_real_dim(dim, heights.rank());
  const DimVector along = {d};
  if (heights.size(d) == 0) {
    return zeros(contiguous_layout(sum(heights, along, false).sizes()),
                 TensorOptions().like(heights));
  }
  refuse_bool_areas(heights, spacing);
  const OpInfo info =
      kTrapezoid.with_backward(spacing.is_tensor() ? "DivBackward1" : "MulBackward1");
  return composite(info, {&heights}, {}, [&](const Tensor& y) {
    if (spacing.is_tensor()) return sum(doubled_areas(y, spacing.tensor(), d), along, false) / 2.0;
    return (sum(y, along, false) - (select(y, d, 0) + select(y, d, -1)) * 0.5) *
           spacing.number().to_double();
  });
}

Tensor cumulative_trapezoid(const Tensor& heights, const Operand& spacing, int64_t dim) {
  const int d = wrap_real_dim(dim, heights.rank());
  refuse_bool_areas(heights, spacing);
  const OpInfo info = kTrapezoid.with_backward(spacing.is_tensor() ? "DivBackward1" : "");
  return composite(info, {&heights}, {}, [&](const Tensor& y) {
    if (spacing.is_tensor()) return cumsum(doubled_areas(y, spacing.tensor(), d), d) / 2.0;
    return cumsum(
        (without_last_along(y, d) + without_first_along(y, d)) * (spacing.number().to_double() / 2),
        d);
  });
}

}  // namespace tsh

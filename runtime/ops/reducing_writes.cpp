#include "runtime/ops/reducing_writes.h"

#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/index_checks.h"

namespace tsh {
namespace {

Combine combine_named(std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return Combine::kAdd;
  if (reduce == "prod") return Combine::kMultiply;
  if (reduce == "amax" || reduce == "max") return Combine::kMaximum;
  if (reduce == "amin" || reduce == "min") return Combine::kMinimum;
  throw RuntimeError(
      "reduce=\"{}\" names no reduction\nhelp: give \"sum\", \"prod\", \"mean\", \"amax\" or "
      "\"amin\"",
      reduce);
}

Tensor with_ones_for_zeros(const Tensor& tensor) { return where(eq(tensor, 0), 1, tensor); }

// The arithmetic of one call, on tensors of its own. The gradients are PyTorch's
// scatter_reduce_backward.
struct SelectionReducer {
  Selection plain;  // For a contiguous layout.
  Combine combine;
  bool averages;
  bool include_self;

  Tensor at(const Tensor& whole) const { return selected_from(whole, plain); }

  // For each element of `like`, `start` and the `terms` that are sent to it.
  Tensor sums(const Tensor& like, Scalar start, const Tensor& terms) const {
    Tensor total = full(contiguous_layout(like.sizes()), start, TensorOptions().like(like));
    store_selection(total, plain, as_dtype(terms, like.dtype()), Combine::kAdd);
    return total;
  }

  Tensor counts(const Tensor& like) const {
    return with_ones_for_zeros(sums(like, include_self ? 1 : 0, number_like(like, 1)));
  }

  // For a mean, the sums.
  Tensor reduced(const Tensor& input, const Tensor& values) const {
    Tensor result = clone(input, MemoryFormat::kContiguous);
    if (!include_self) {
      // A maximum or minimum can start from any of its terms.
      const Tensor start = combine == Combine::kAdd        ? number_like(input, 0)
                           : combine == Combine::kMultiply ? number_like(input, 1)
                                                           : values;
      store_selection(result, plain, start, Combine::kReplace);
    }
    store_selection(result, plain, values, combine);
    return result;
  }

  // What the selected elements end up as. The others are not computed with, as they may be
  // uninitialised.
  Tensor outcomes(const Tensor& input, const Tensor& values) const {
    Tensor selected = at(reduced(input, values));
    if (!averages) return selected;
    const Tensor divisors = at(counts(input));
    return is_floating(input.dtype()) ? selected / divisors : div(selected, divisors, "floor");
  }

  // Those that tie for a maximum share its gradient. PyTorch counts the input among them even
  // without include_self.
  Tensor shares(const Backward& b) const {
    const Tensor own = as_dtype(eq(b[0], b[2]), b.grad.dtype());
    return b.grad / (own + sums(b.grad, 0, eq(b[1], at(b[2]))));
  }

  // In both gradients, the input, the values and the result have been saved, in that order.
  Tensor input_gradient(const Backward& b) const {
    Tensor grad = b.grad;
    if (averages) {
      grad = grad / counts(grad);
    } else if (combine == Combine::kMultiply) {
      const Tensor factors = with_ones_for_zeros(b[0]);
      grad = grad * reduced(factors, b[1]) / factors;
    } else if (combine != Combine::kAdd) {
      grad = eq(b[0], b[2]) * shares(b);
    }
    if (include_self) return grad;
    Tensor rest = clone(grad, MemoryFormat::kContiguous);
    store_selection(rest, plain, number_like(grad, 0), Combine::kReplace);
    return rest;
  }

  Tensor values_gradient(const Backward& b) const {
    if (combine == Combine::kAdd) return at(averages ? b.grad / counts(b.grad) : b.grad);
    if (combine != Combine::kMultiply) return eq(b[1], at(b[2])) * at(shares(b));
    // Dividing the product by a factor gives that of the others, unless the factor is its one zero.
    const Tensor is_zero = eq(b[1], 0);
    const Tensor is_lone_zero = both(is_zero, eq(at(sums(b.grad, 0, is_zero)), 1));
    return where(is_lone_zero, at(b.grad * reduced(b[0], where(is_lone_zero, 1, b[1]))),
                 at(b.grad * b[2]) / with_ones_for_zeros(b[1]));
  }
};

}  // namespace

Tensor reduce_selection(const IndexedCall& call, const Tensor& input, const Selector& select,
                        const Tensor& values, std::string_view reduce, bool include_self,
                        const Destination& into) {
  OpScope op(call.info, {&input, &values}, into);
  Scatter scatter = {select, values, combine_named(reduce)};
  const bool averages = reduce == "mean";
  const bool takes_one_pass = include_self && !averages;
  if (takes_one_pass && !op.records()) return write_selection(call, input, scatter, into);

  const SelectionReducer reducer = {select(contiguous_layout(input.sizes())), scatter.combine,
                                    averages, include_self};
  if (averages && input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  const ToSave index = call.saved_indices().front();
  op.check_in_order({index.tensor});
  op.derive(0, {input, values, kResult, index},
            [reducer](const Backward& b) { return reducer.input_gradient(b); });
  op.derive(1, {input, values, kResult, index},
            [reducer](const Backward& b) { return reducer.values_gradient(b); });
  if (!takes_one_pass) {
    // The passes go to a copy, so that the input sees one write, of the selected elements alone.
    scatter.values = reducer.outcomes(input, values);
    scatter.combine = Combine::kReplace;
    scatter.unscaled = &values;
  }
  return op.finish(write_selection(call, input, scatter, into));
}

}  // namespace tsh

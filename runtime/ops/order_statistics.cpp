#include "runtime/ops/order_statistics.h"

#include <limits>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/reduced_over.h"
#include "runtime/ops/sort.h"
#include "runtime/ops/two_results.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kKthValue = {"kthvalue",
                              "KthvalueBackward0",
                              {.refuses = Refuses::kAnyOverlap,
                               .allows_expanded = true,
                               .checks_before_resizing = true,
                               .uses_every_element = true}};
constexpr OpInfo kMedian = {"median", "MedianBackward0", kReducingWrite};
constexpr OpInfo kNanMedian = {"nanmedian", "NanmedianBackward0", kReducingWrite};
constexpr OpInfo kAminmax = {"aminmax", "AminmaxBackward0", kReducingWrite};

// Gives the position that it picks in each line along a dimension, which it keeps with size 1.
using PickPosition = std::function<Tensor(const Tensor& lines, int dim)>;

ValuesAndIndices pick_along(const OpInfo& info, const Tensor& input, int64_t dim, bool keepdim,
                            const DestinationPair& into, const PickPosition& pick) {
  OpScope op(info, {&input}, into.values);
  const int d = wrap_dim(dim, input.rank());
  const Tensor lines = input.rank() == 0 ? unsqueeze(input, 0) : input;
  if (lines.size(d) == 0) {
    throw IndexError(
        "{} along dim {} is undefined, as that dim of sizes {} is empty\nhelp: check "
        "the size first",
        context.operation.name, d, tuple_text(input.sizes()));
  }
  const Tensor positions = pick(lines, d);

  const auto as_result = [&](const Tensor& kept) {
    const Tensor shaped = keepdim && input.rank() > 0 ? kept : squeeze(kept, d);
    return copy_as(shaped, contiguous_layout(shaped.sizes()), shaped.dtype(), StepKind::kComputed);
  };
  const Tensor indices = as_result(positions);
  const ReducedOver over(input, IntSpan(&dim, 1));
  op.derive(0, {indices}, [=](const Backward& b) {
    return scatter(zero_gradient(b), d, over.aligned(b[0]), over.aligned(b.grad));
  });
  return store_pair(op, as_result(gather(lines, d, positions)), indices, into.indices);
}

// A stable sort puts the NaNs last and in their own order, so their count finds the first.
Tensor position_of_median(const Tensor& lines, int dim, Nans nans) {
  if (lines.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool, "convert with .int()");
  const int64_t length = lines.size(dim);
  const Tensor numbers = sum(eq(lines, lines), DimVector{dim}, true);
  const Tensor place = nans == Nans::kWin
                           ? where(eq(numbers, length), (length - 1) / 2, numbers)
                           : div(where(eq(numbers, 0), length, numbers) - 1, 2, "trunc");
  return gather(argsort(lines, dim, false, true), dim, place);
}

// The elements that equal the median share its gradient, and here NaN equals NaN.
Tensor through_median(const Backward& b) {
  const Tensor chosen = where(eq(b[1], b[1]), eq(b[0], b[1]), unary<kernels::IsNan>(b[0]));
  return where(chosen, b.grad / sum(chosen, {}, false), 0);
}

}  // namespace

ValuesAndIndices kthvalue(const Tensor& input, int64_t place, int64_t dim, bool keepdim,
                          DestinationPair into) {
  return pick_along(kKthValue, input, dim, keepdim, into, [&](const Tensor& lines, int d) {
    if (place < 1 || place > lines.size(d)) {
      throw RuntimeError(
          "k must be from 1 to {}, the size of dim {} in {}, but it is {}\nhelp: k=1 gives the "
          "least element",
          lines.size(d), d, tuple_text(input.sizes()), place);
    }
    if (input.dtype() == Dtype::kBool && input.rank() > 0 && input.numel() > 0)
      refuse_dtype(Dtype::kBool, "convert with .int()");
    return position_of_kth(lines, place, d);
  });
}

Tensor median(const Tensor& input, Nans nans) {
  OpScope op(nans == Nans::kWin ? kMedian : kNanMedian, {&input});
  op.derive(0, {input, kResult}, through_median);
  if (input.numel() > 0) return op.finish(median_along(flatten(input), nans, 0, false).values);
  const Tensor nan =
      full({}, std::numeric_limits<double>::quiet_NaN(), {Dtype::kFloat32, input.device()});
  return op.finish(as_dtype(nan, input.dtype()));
}

ValuesAndIndices median_along(const Tensor& input, Nans nans, int64_t dim, bool keepdim,
                              DestinationPair into) {
  return pick_along(nans == Nans::kWin ? kMedian.with_backward("MedianBackward1")
                                       : kNanMedian.with_backward("NanmedianBackward1"),
                    input, dim, keepdim, into,
                    [=](const Tensor& lines, int d) { return position_of_median(lines, d, nans); });
}

std::vector<Tensor> aminmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim,
                            DestinationPair into) {
  const ReducedDims dims = dim ? ReducedDims(IntSpan(&*dim, 1)) : std::nullopt;
  const auto compute = [&] {
    return std::array{amin(input, dims, keepdim), amax(input, dims, keepdim)};
  };
  if (into.values.is_fresh()) {
    // As in amax, equal extremes share the gradient, and a NaN makes it all NaN.
    const auto share = [over = ReducedOver(input, dims)](const Backward& b) {
      const Tensor chosen = eq(b[0], over.aligned(b[1]));
      return over.aligned(b.grad) / sum(chosen, over.dims(), true) * chosen;
    };
    const ResultRule rule = {share, true};
    return two_results(kAminmax, input, compute, {rule, rule});
  }
  OpScope op(kAminmax, {&input}, into.values);
  const auto [low, high] = compute();
  const ValuesAndIndices stored = store_pair(op, low, high, into.indices);
  return {stored.values, stored.indices};
}

}  // namespace tsh

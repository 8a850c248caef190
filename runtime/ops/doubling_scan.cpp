#include "runtime/ops/doubling_scan.h"

#include <limits>

#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/elementary.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kCummax = {"cummax", "CummaxBackward0", kReducingWrite};
constexpr OpInfo kCummin = {"cummin", "CumminBackward0", kReducingWrite};
constexpr OpInfo kLogCumSumExp = {"logcumsumexp",
                                  "LogcumsumexpBackward0",
                                  {.refuses = Refuses::kNothing,
                                   .may_be_output = MayBeOutput::kFirst,
                                   .uses_every_element = true}};

// `combine(earlier, later)` must be associative.
template <typename Combine>
Tensor scan_by_doubling(Tensor lines, int dim, Combine combine) {
  const int64_t length = lines.rank() == 0 || lines.numel() == 0 ? 0 : lines.size(dim);
  for (int64_t step = 1; step < length; step += std::min(step, length - step)) {
    const Tensor combined =
        combine(slice(lines, dim, 0, length - step), slice(lines, dim, step, length));
    lines = cat(std::array{slice(lines, dim, 0, step), combined}, dim);
  }
  return lines;
}

// Each element's own position along `dim`.
Tensor positions_along(const Tensor& input, int dim) {
  const TensorOptions options = {Dtype::kInt64, input.device()};
  if (input.rank() == 0 || input.numel() == 0)
    return zeros(contiguous_layout(input.sizes()), options);
  DimVector sizes(input.rank(), 1);
  sizes[dim] = input.size(dim);
  return expand(view(arange(0, input.size(dim), 1, options), sizes), input.sizes());
}

// `Extreme` is the functor Maximum or Minimum.
template <typename Extreme>
ValuesAndIndices running_extremes(const OpInfo& info, const Tensor& input, int64_t dim,
                                  const DestinationPair& into) {
  OpScope op(info, {&input}, into.values);
  const int d = wrap_dim(dim, input.rank());
  const Tensor extremes = scan_by_doubling(
      input, d, [](const Tensor& a, const Tensor& b) { return binary<Extreme>(a, b); });
  // An element that is the extreme so far holds the index until the next such element.
  const Tensor leads = either(eq(input, extremes), unary<k::IsNan>(input));
  const Tensor latest =
      scan_by_doubling(where(leads, positions_along(input, d), 0), d,
                       [](const Tensor& a, const Tensor& b) { return binary<k::Maximum>(a, b); });
  const Layout layout = contiguous_layout(input.sizes());
  const Tensor indices = copy_as(latest, layout, Dtype::kInt64, StepKind::kComputed);
  op.check_in_order({&indices, &input});
  op.derive(0, {indices, only_checked(input)},
            [d](const Backward& b) { return scatter_add(zero_gradient(b), d, b[0], b.grad); });
  const Tensor values = gather(input, d, indices);
  record_step(values, StepKind::kComputed, &input);
  return store_pair(op, values, indices, into.indices);
}

Tensor running_log_sums(const Tensor& input, int dim) {
  return scan_by_doubling(as_dtype(input, Dtype::kFloat64), dim,
                          [](const Tensor& a, const Tensor& b) { return logaddexp(a, b); });
}

// Element i gets the sum over j >= i of grad[j] * exp(input[i] - result[j]). That is taken in
// logarithms so that it cannot overflow, and therefore apart for the gradients of each sign.
Tensor through_logcumsumexp(const Backward& b, int dim) {
  if (b.sizes.empty()) return b.grad;
  const DimVector along = {dim};
  const auto positive_part = [&](const Tensor& grad) {
    const Tensor logarithms =
        where(lt(0, grad), unary<k::Log>(grad), std::numeric_limits<double>::lowest());
    return unary<k::Exp>(flip(running_log_sums(flip(logarithms - b[1], along), dim), along) + b[0]);
  };
  const Tensor grad = as_dtype(b.grad, Dtype::kFloat64);
  return positive_part(grad) - positive_part(-grad);
}

}  // namespace

ValuesAndIndices cummax(const Tensor& input, int64_t dim, DestinationPair into) {
  return running_extremes<k::Maximum>(kCummax, input, dim, into);
}

ValuesAndIndices cummin(const Tensor& input, int64_t dim, DestinationPair into) {
  return running_extremes<k::Minimum>(kCummin, input, dim, into);
}

Tensor logcumsumexp(const Tensor& input, int64_t dim, Destination into) {
  OpScope op(kLogCumSumExp, {&input}, into);
  const int d = wrap_dim(dim, input.rank());
  op.derive(0, {input, kResult}, [d](const Backward& b) { return through_logcumsumexp(b, d); });
  if (!is_floating(input.dtype())) refuse_dtype(input.dtype());
  return op.store(running_log_sums(input, d),
                  {contiguous_layout(input.sizes()), input.dtype(), input.device()}, op.write());
}

}  // namespace tsh

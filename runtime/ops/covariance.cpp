#include "runtime/ops/covariance.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

bool is_known_to_hold(const Tensor& mask) {
  return mask.device() != Device::kMeta && !item(any(mask, {}, false)).equals(0);
}

void check_observation_weights(const std::optional<Tensor>& given, std::string_view name,
                               DtypeSet accepted, int64_t count) {
  if (!given) return;
  if (given->rank() > 1 || given->numel() != count || !accepted.contains(given->dtype())) {
    throw RuntimeError(
        "{} must be {} {}, but has sizes {} and is {}\nhelp: give one for each column", name, count,
        accepted.contains(Dtype::kInt64) ? "integers" : "floats", tuple_text(given->sizes()),
        name_of(given->dtype()));
  }
  if (is_known_to_hold(unary<kernels::LogicalNot>(le(0, *given))))
    throw RuntimeError("{} must be 0 or more, not {}", name, item(least(*given)).text());
}

}  // namespace

Tensor cov(const Tensor& input, int64_t correction, const std::optional<Tensor>& counts,
           const std::optional<Tensor>& weights) {
  if (input.rank() > 2) {
    throw RuntimeError(
        "{} needs a vector or a matrix, but got sizes {}\nhelp: give a row for each variable, as "
        "x.flatten(1) does",
        context.operation.name, tuple_text(input.sizes()));
  }
  if (input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  const Tensor rows = input.rank() < 2 ? view(input, DimVector{1, -1}) : input;
  check_observation_weights(counts, "fweights", kIntegers, rows.size(1));
  check_observation_weights(weights, "aweights", kFloats, rows.size(1));
  const std::optional<Tensor> shares = counts && weights ? *counts * *weights
                                       : counts          ? counts
                                                         : weights;
  const auto weighted = [&](const Tensor& x) { return shares ? x * *shares : x; };
  const Operand total = shares ? Operand(sum(*shares, {}, false)) : rows.size(1);
  if (shares && is_known_to_hold(eq(total, 0)))
    throw RuntimeError("the weights of cov add up to 0\nhelp: give some column a positive weight");

  const Tensor means = sum(weighted(rows), DimVector{1}, false) / total;
  const Tensor freedom = weights && correction != 0
                             ? total - correction * sum(weighted(*weights), {}, false) / total
                             : total - correction;
  const Tensor deviations = rows - unsqueeze(means, 1);
  return squeeze_all(mm(deviations, transpose_matrix(weighted(deviations))) /
                     clamp_min(freedom, 0));
}

Tensor corrcoef(const Tensor& input) {
  const Tensor c = cov(input, 1, {}, {});
  if (c.rank() == 0) return c / c;
  const Tensor deviations = unary<kernels::Sqrt>(diagonal(c, 0, 0, 1));
  return clamp(c / view(deviations, DimVector{-1, 1}) / view(deviations, DimVector{1, -1}), -1, 1);
}

}  // namespace tsh

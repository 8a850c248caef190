#include "runtime/ops/sampling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/sort.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kNormal = {"normal", "NormalBackward3", {.refuses = Refuses::kNothing}};
constexpr OpInfo kMultinomial = {
    "multinomial", "", {.refuses = Refuses::kNothing, .uses_every_element = true}, Gradient::kNone};

// PyTorch draws straight into out=, so its layout and dtype decide which numbers go where.
Tensor normal_noise(double mean, double deviation, IntSpan sizes, const TensorOptions& options,
                    RandomStream& stream, const Destination& into) {
  const bool keeps_layout = into.is_out() && same(into.tensor().sizes(), sizes);
  Layout layout = keeps_layout ? Layout(into.tensor().layout(), 0) : contiguous_layout(sizes);
  return fill_normal(uninitialized(std::move(layout), options), mean, deviation, stream);
}

void check_deviations(const Tensor& deviation) {
  if (deviation.numel() == 0 || deviation.device() == Device::kMeta) return;
  if (const Scalar lowest = item(least(deviation)); !(lowest.to_double() >= 0))
    throw RuntimeError("std must be 0 or more, not {}\nhelp: use std.abs()", lowest.text());
}

void check_sample_count(const Tensor& weights, int64_t count, bool replacement) {
  // PyTorch's limit, past which a float32 cannot count.
  constexpr int64_t kMaxCategories = int64_t{1} << 24;
  if (weights.rank() != 1 && weights.rank() != 2) {
    throw RuntimeError(
        "multinomial needs a vector or a matrix of weights, but got sizes {}\nhelp: use "
        "x.reshape(-1, x.size(-1))",
        tuple_text(weights.sizes()));
  }
  if (!is_floating(weights.dtype())) refuse_dtype(weights.dtype(), "use .float()", kRuntimeError);
  const int64_t categories = weights.sizes().back();
  if (categories == 0 || categories > kMaxCategories) {
    throw RuntimeError("multinomial needs 1 to {} weights in a row, but got sizes {}",
                       kMaxCategories, tuple_text(weights.sizes()));
  }
  if (count < 1) throw RuntimeError("num_samples must be 1 or more, not {}", count);
  if (!replacement && count > categories) {
    throw RuntimeError("cannot draw {} different positions out of {}\nhelp: pass replacement=True",
                       count, categories);
  }
}

void check_weights(const Tensor& weights) {
  for (const Tensor& extreme : {least(weights), greatest(weights)}) {
    const double value = item(extreme).to_double();
    if (value >= 0 && std::isfinite(value)) continue;
    throw RuntimeError(
        "a weight must be 0 or more and finite, not {}\nhelp: turn scores into weights with "
        "softmax",
        value);
  }
  if (item(least(amax(weights, DimVector{-1}, false))).equals(0)) {
    throw RuntimeError(
        "cannot draw from a row whose weights are all 0\nhelp: give each row a positive weight");
  }
}

// Each weight is divided by an exponential number, and the greatest quotients win.
Tensor draw_by_race(const Tensor& weights, int64_t count, RandomStream& stream) {
  const Tensor units =
      rand(layout_like(weights.layout()), {Dtype::kFloat64, weights.device()}, stream);
  const Tensor scores = weights / as_dtype(-unary<kernels::Log1p>(-units), weights.dtype());
  return count == 1 ? argmax(scores, -1, true) : topk(scores, count, -1, true, true).indices;
}

// Looks up uniform numbers among the running sums. PyTorch rounds each sum to the weights'
// precision, which cumsum does not, and in a long row that moves the borders; hence the loop.
Tensor draw_by_lookup(const Tensor& weights, IntSpan sizes, RandomStream& stream) {
  const Tensor rows = on_host(atleast(weights, 2));
  const Tensor units = rand(contiguous_layout(DimVector{rows.size(0), sizes.back()}),
                            {Dtype::kFloat64, Device::kCpu}, stream);
  const auto rounded = [&](double value) {
    return weights.dtype() == Dtype::kFloat64 ? value : double{static_cast<float>(value)};
  };
  std::vector<Scalar> positions;
  positions.reserve(units.numel());
  std::vector<double> borders(rows.size(1));
  for (int64_t row = 0; row < rows.size(0); ++row) {
    double total = 0;
    for (int64_t i = 0; i < rows.size(1); ++i)
      borders[i] = total = rounded(total + element_at(rows, DimVector{row, i}).to_double());
    for (double& border : borders) border = rounded(border / total);
    for (int64_t i = 0; i < units.size(1); ++i) {
      const double unit = element_at(units, DimVector{row, i}).to_double();
      // The last position takes whatever lies past the other borders.
      positions.emplace_back(std::lower_bound(borders.begin(), borders.end() - 1, unit) -
                             borders.begin());
    }
  }
  return from_values(sizes, positions, Dtype::kInt64, weights.device());
}

}  // namespace

Tensor normal(const Operand& mean, const Operand& deviation, RandomStream& stream,
              Destination into) {
  if (!mean.is_tensor() && !deviation.is_tensor())
    throw TypeError("normal of two numbers needs a size\nhelp: call it as normal(mean, std, size)");
  OpScope op(kNormal, {tensor_in(mean), tensor_in(deviation)}, into);
  if (!deviation.is_tensor()) op.rename("NormalBackward1");
  if (!mean.is_tensor()) op.rename("NormalBackward2");
  const Tensor& model = (mean.is_tensor() ? mean : deviation).tensor();
  DimVector sizes = model.sizes();
  if (deviation.is_tensor()) {
    check_deviations(deviation.tensor());
    sizes = broadcast_sizes(sizes, deviation.tensor().sizes());
  } else if (into.is_out()) {
    sizes = broadcast_sizes(sizes, into.tensor().sizes());
  }
  const Tensor values = normal_noise(0, deviation.is_tensor() ? 1 : deviation.number().to_double(),
                                     sizes, TensorOptions().like(into).like(model), stream, into);
  if (deviation.is_tensor())
    binary<kernels::Multiply>(values, deviation, Destination::in_place(values));
  const Operand shift =
      mean.is_tensor() ? mean : full({}, mean.number(), {values.dtype(), Device::kCpu});
  return op.store(binary<kernels::Add>(values, shift, Destination::in_place(values)));
}

Tensor normal_of_sizes(double mean, double deviation, IntSpan sizes, RandomStream& stream,
                       const TensorOptions& options, Destination into) {
  OpScope op(kNormal, {}, into);
  return op.store(normal_noise(mean, deviation, sizes, options.like(into), stream, into));
}

Tensor multinomial(const Tensor& weights, int64_t count, bool replacement, RandomStream& stream,
                   Destination into) {
  OpScope op(kMultinomial, {&weights}, into);
  check_sample_count(weights, count, replacement);
  if (into.is_out()) check_out_dtype(into, Dtype::kInt64);
  DimVector sizes = weights.sizes();
  sizes[sizes.size() - 1] = count;
  const Result result = {contiguous_layout(sizes), Dtype::kInt64, weights.device()};
  return op.produce(result, [&](const WriteGate& gate) {
    check_weights(weights);
    const Tensor positions = replacement && count > 1 ? draw_by_lookup(weights, sizes, stream)
                                                      : draw_by_race(weights, count, stream);
    copy_elements(gate.backend(), gate.output(), gate.read(positions));
  });
}

}  // namespace tsh

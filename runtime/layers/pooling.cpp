#include "runtime/layers/pooling.h"

#include <limits>

#include "runtime/base/error.h"
#include "runtime/layers/layer_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kMaxPool = {"max_pool2d", "MaxPool2DWithIndicesBackward0"};
constexpr OpInfo kAvgPool = {"avg_pool2d", "AvgPool2DBackward0"};
constexpr OpInfo kAdaptiveAvgPool = {"adaptive_avg_pool2d", "AdaptiveAvgPool2DBackward0"};

// Only the last `filled_rank` dimensions must have elements.
void require_images(const Tensor& input, int filled_rank, const ErrorClass& error = kRuntimeError) {
  if ((input.rank() == 3 || input.rank() == 4) &&
      element_count(input.sizes().last(filled_rank)) > 0)
    return;
  throw Error(
      error,
      fmt::format("{} needs images of sizes (channels, height, width) that are not empty, or a "
                  "batch of them, but got sizes {}\nhelp: unsqueeze(0) adds a dimension",
                  context.operation.name, tuple_text(input.sizes())));
}

Windows pooling_windows(const Tensor& input, const Sliding& sliding) {
  if (sliding.padding[0] > sliding.kernel[0] / 2 || sliding.padding[1] > sliding.kernel[1] / 2) {
    throw RuntimeError(
        "padding {} must be at most half of kernel_size {}\nhelp: pad the input first",
        tuple_text(sliding.padding), tuple_text(sliding.kernel));
  }
  return {input.sizes(), sliding};
}

Tensor counting(int64_t count, Device device) {
  return arange(0, count, 1, {Dtype::kInt64, device});
}

Tensor gradient_in_format(const Tensor& grad, const Tensor& input) {
  return copy_as(grad, layout_in_format_of(input, grad.sizes()), grad.dtype());
}

// Less than or equal to every element.
Scalar lower_bound_of(Dtype dtype) {
  if (is_floating(dtype)) return -std::numeric_limits<double>::infinity();
  return static_cast<int64_t>(lowest_value(dtype));
}

// As in PyTorch, of equal numbers the first wins, but of NaNs the last. Padding never does.
ValuesAndIndices window_maxima(const Tensor& input, const Windows& windows) {
  const Tensor taps = flatten(windows.taps_of(input, lower_bound_of(input.dtype())), -2);
  const ValuesAndIndices best = max_along(taps, -1, false);
  Tensor winners = best.indices;
  const Tensor has_nan = unary<kernels::IsNan>(best.values);
  if (input.device() != Device::kMeta && item(any(has_nan, {}, false)).equals(1)) {
    const Tensor last = taps.sizes().back() - 1 - argmax(flip(taps, DimVector{-1}), -1, false);
    winners = where(has_nan, last, winners);
  }
  const Tensor positions = flatten(windows.positions(input.device()), -2);
  const Tensor chosen =
      select(gather(expand(positions, taps.sizes()), -1, unsqueeze(winners, -1)), -1, 0);
  const Tensor is_padding = eq(chosen, element_count(windows.plane()));
  return {best.values, where(is_padding, amin(positions, DimVector{-1}, false), chosen)};
}

// How many elements each window averages. What passes the end of the padding never counts.
Tensor window_areas(const Windows& windows, bool counts_padding, Device device) {
  const auto lengths = [&](size_t axis) {
    const Sliding& sliding = windows.sliding();
    const int64_t margin = counts_padding ? sliding.padding[axis] : 0;
    const Tensor starts =
        counting(windows.counts()[axis], device) * sliding.stride[axis] - sliding.padding[axis];
    return clamp_max(starts + sliding.kernel[axis], windows.plane()[axis] + margin) -
           clamp_min(starts, -margin);
  };
  return unsqueeze(lengths(0), 1) * lengths(1);
}

// Adaptive pooling along one dimension: bin i covers the positions from floor(i * size / count) up
// to ceil((i + 1) * size / count), so neighbours may share one.
class Bins {
 public:
  Bins(int64_t size, int64_t count, Device device)
      : size_(size),
        count_(count),
        bins_(unsqueeze(counting(count, device), 1)),
        starts_(div(bins_ * size, count, "floor")),
        ends_(div((bins_ + 1) * size + (count - 1), count, "floor")),
        positions_(starts_ + counting(count == 0 ? 0 : size / count + 2, device)) {}

  Tensor lengths() const { return ends_ - starts_; }  // A column.
  Tensor add_into_bins(const Tensor& values, int dim) const {
    return carry(values, dim, clamp_max(positions_, size_ - 1), bins_, count_);
  }
  Tensor add_into_positions(const Tensor& values, int dim) const {
    return carry(values, dim, expand(bins_, positions_.sizes()), positions_, size_);
  }

 private:
  // Every bin has a row of equally many positions. Those past its end go to a slice that is
  // dropped.
  Tensor carry(const Tensor& values, int dim, const Tensor& from, const Tensor& to,
               int64_t length) const {
    DimVector sizes = values.sizes();
    sizes[wrap_dim(dim, values.rank())] = length + 1;
    const Tensor sums = index_add(zeros(contiguous_layout(sizes), TensorOptions().like(values)),
                                  dim, flatten(where(lt(positions_, ends_), to, length)),
                                  index_select(values, dim, flatten(from)), 1);
    return narrow(sums, dim, 0, length);
  }

  int64_t size_;
  int64_t count_;
  Tensor bins_;
  Tensor starts_;
  Tensor ends_;
  Tensor positions_;
};

struct BinGrid {
  BinGrid(IntSpan input_sizes, Pair counts, Device device)
      : rows(input_sizes[input_sizes.size() - 2], counts[0], device),
        columns(input_sizes.back(), counts[1], device) {}

  Tensor areas() const { return rows.lengths() * transpose_matrix(columns.lengths()); }

  Bins rows;
  Bins columns;
};

// PyTorch takes the mean, and then gives it the strides of a channels-last input in place.
Tensor global_average(const Tensor& input) {
  const Tensor means = mean(input, DimVector{-1, -2}, true);
  if (suggested_format(input.layout()) != MemoryFormat::kChannelsLast)
    return as_one_step(means, input);
  const Layout layout = layout_in_format_of(input, means.sizes());
  return as_one_step(
      as_strided(means, layout.sizes(), layout.strides(), {}, Destination::in_place(means)), input);
}

}  // namespace

ValuesAndIndices max_pool2d(const Tensor& input, const Sliding& sliding) {
  LayerScope op(kMaxPool, {&input});
  require_images(input, 3);
  const Windows windows = pooling_windows(input, sliding);
  if (input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  const ValuesAndIndices maxima = window_maxima(input, windows);
  const Layout layout = layout_in_format_of(input, maxima.values.sizes());
  const Tensor indices = as_one_step(copy_as(maxima.indices, layout, Dtype::kInt64), input);
  op.derive(0, {only_checked(input), indices}, [windows](const Backward& b) {
    return gradient_in_format(windows.add_at(flatten(b[1], -2), flatten(wide(b.grad), -2)), b[0]);
  });
  return {op.store_as(maxima.values, layout, input.dtype()), indices};
}

Tensor avg_pool2d(const Tensor& input, const Sliding& sliding, bool counts_padding,
                  std::optional<int64_t> divisor) {
  LayerScope op(kAvgPool, {&input});
  require_images(input, 3, input.rank() < 3 ? kIndexError : kRuntimeError);
  if (divisor == 0)
    throw RuntimeError(
        "divisor_override must not be 0\nhelp: give 1 for sums, or None for averages");
  const Windows windows = pooling_windows(input, sliding);
  if (input.dtype() != Dtype::kInt64) require_float_input(input);
  const auto averaged = [=](const Tensor& sums) {
    const Operand areas =
        divisor ? Operand(*divisor) : window_areas(windows, counts_padding, sums.device());
    return is_floating(sums.dtype()) ? sums / areas : div(sums, areas, "trunc");
  };
  op.derive(0, {only_checked(input)}, [=](const Backward& b) {
    DimVector sizes = b.grad.sizes();
    sizes.append(sliding.kernel);
    const Tensor shares = unsqueeze(unsqueeze(averaged(wide(b.grad)), -1), -1);
    return gradient_in_format(windows.add_up(expand(shares, sizes)), b[0]);
  });
  const Tensor sums = sum(windows.taps_of(wide(input), 0), DimVector{-2, -1}, false);
  return op.store_as(averaged(sums), layout_in_format_of(input, sums.sizes()), input.dtype());
}

Tensor adaptive_avg_pool2d(const Tensor& input, Pair output_size) {
  if (output_size == Pair{1, 1}) return global_average(input);
  LayerScope op(kAdaptiveAvgPool, {&input});
  require_images(input, 2);
  if (input.numel() > 0 && element_count(output_size) > 0) require_float_input(input);
  op.derive(0, {only_checked(input)}, [output_size](const Backward& b) {
    const BinGrid grid(b.sizes, output_size, b.grad.device());
    const Tensor shares = wide(b.grad) / grid.areas();
    return gradient_in_format(
        grid.rows.add_into_positions(grid.columns.add_into_positions(shares, -1), -2), b[0]);
  });
  const BinGrid grid(input.sizes(), output_size, input.device());
  const Tensor sums = grid.columns.add_into_bins(grid.rows.add_into_bins(wide(input), -2), -1);
  return op.store_as(sums / grid.areas(), layout_in_format_of(input, sums.sizes()), input.dtype());
}

}  // namespace tsh

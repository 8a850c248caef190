// Reductions, running sums and matrix products. How each is shared out depends on the layout alone
// and uses no atomics, so a result is the same on every run.

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

using reducing::kInput;
using reducing::kOutput;
using reducing::kPosition;

// A scan's thread then reads a whole cache line of floats.
constexpr int64_t kScanSegment = 32;
// With this many independent lines, a thread for each keeps a GPU busy.
constexpr int64_t kManyLines = int64_t{1} << 16;

// A product of fewer multiplications is not worth loading cuBLAS for. This is the CPU's limit too.
constexpr double kMaxPlainSteps = 1 << 17;
constexpr int64_t kShortestDotSegment = 256;
constexpr int64_t kMaxBlasSize = std::numeric_limits<int>::max();

Dtype total_dtype(Dtype dtype) { return is_floating(dtype) ? Dtype::kFloat64 : Dtype::kInt64; }

// The loop that joins the parts which a launch of `first` left in `partials`.
LoopPlan plan_joining(const LoopPlan& first, int64_t parts, const View& partials) {
  constexpr int64_t kBytes = sizeof(Partial<double>);
  LoopPlan plan = {.operand_count = first.operand_count, .rank = 1, .count = parts};
  plan.operands[kInput] = {partials.data, partials.dtype};
  plan.operands[kOutput] = first.operands[kOutput];
  plan.operands[kPosition] = {partials.data + offsetof(Partial<double>, position), Dtype::kInt64};
  plan.dims[0] = {parts, {kBytes}};
  for (const LoopPlan::Dimension& dim : std::span(first.dims).first(first.rank)) {
    if (is_reduced(dim)) continue;
    plan.dims[plan.rank++] = {dim.size, {plan.count * kBytes, dim.strides[kOutput]}};
    plan.count *= dim.size;
  }
  return plan;
}

// The first elements of the segments that cut `view` along `dim`.
View segment_starts(View view, size_t dim, int64_t length) {
  view.sizes[dim] = divide_up(view.sizes[dim], length);
  view.strides[dim] = view.sizes[dim] > 1 ? view.strides[dim] * length : 0;
  return view;
}

View segment_positions(const View& starts, size_t dim, int64_t length) {
  View positions = {nullptr, Dtype::kInt8, starts.sizes, Ints(starts.sizes.size())};
  positions.strides[dim] = length;
  return positions;
}

int64_t byte_stride(const View& view, size_t dim) {
  return view.strides[dim] * element_size(view.dtype);
}

// How BLAS would describe the transpose of `matrices`, if it can.
std::optional<Gemm::Factor> describe_transposed(const View& matrices) {
  for (const bool by_columns : {false, true}) {
    const size_t inner = by_columns ? 1 : 2;
    const size_t outer = by_columns ? 2 : 1;
    const int64_t length = matrices.sizes[inner];
    const int64_t pitch = matrices.sizes[outer] == 1 ? length : matrices.strides[outer];
    const bool dense = matrices.strides[inner] == 1 || length == 1;
    if (dense && pitch >= length && pitch <= kMaxBlasSize && matrices.strides[0] >= 0)
      return Gemm::Factor{matrices.data, by_columns, static_cast<int>(pitch), matrices.strides[0]};
  }
  return std::nullopt;
}

}  // namespace

void CudaBackend::reduce(Reduction reduction, const StridedView& output, const StridedView& input) {
  if (reduce_if_empty(*this, reduction, output, input)) return;
  const LoopPlan plan = plan_reduction(reduction, output, input);
  if (plan.rank >= kMaxLaunchRank) return reduce_compacted(reduction, output, input);
  if (sum_contiguous(reduction, plan)) return;
  const int64_t term_count = plan.count / count_of(output.sizes);
  const auto reduce_in = [&]<typename Total>(Total) {
    reduce_planned(Reduce<Total>{.reduction = reduction,
                                 .dtype = input.dtype,
                                 .term_count = static_cast<double>(term_count)},
                   plan);
  };
  is_floating(input.dtype) ? reduce_in(double{}) : reduce_in(int64_t{});
}

template <typename Total>
void CudaBackend::reduce_planned(Reduce<Total> kernel, const LoopPlan& plan) {
  kernel.operands = device_operands(plan);
  kernel.walk = plan_teams(plan);
  const int64_t parts = kernel.walk.part_count;
  if (parts == 1) return launch(kernel, team_geometry(kernel.walk));

  const Scratch partials(*this, kDtypeOf<Total>, {kernel.walk.output_count, parts, 2});
  kernel.operands[kOutput] = {partials.data, partials.dtype};
  launch(kernel, team_geometry(kernel.walk));
  reduce_planned(kernel, plan_joining(plan, parts, partials));
}

// For more dimensions than a launch takes. In a copy with the kept ones first, they merge into two.
void CudaBackend::reduce_compacted(Reduction reduction, const StridedView& output,
                                   const StridedView& input) {
  Ints order(input.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t d) { return std::pair(output.sizes[d] == 1, d); });
  const View from = View::of(input).permuted(order);
  const View to = View::of(output).permuted(order);
  const Scratch terms(*this, from.dtype, from.sizes);
  const Scratch totals(*this, to.dtype, to.sizes);
  copy(loop_over(terms, from));
  reduce(reduction, totals, terms);
  copy(loop_over(to, totals));
}

template <typename Kernel>
void CudaBackend::launch_segments(Kernel kernel, const LoopPlan& plan) {
  for_each_slice(plan, [&](const Slice& slice) {
    kernel.segments.first_position = slice.offsets[Segments::kPosition];
    launch_packs(kernel, slice.plan);
  });
}

// Adds up each segment, scans those totals, and then scans each segment on from the one before.
void CudaBackend::cumulative_sum(const StridedView& output, const StridedView& input, int dim) {
  const View to = View::of(output);
  const View from = View::of(input);
  const int64_t line_length = to.sizes[dim];
  const bool whole_lines = count_of(to.sizes) / line_length >= kManyLines && to.strides[dim] > 1;
  const int64_t length = whole_lines ? line_length : kScanSegment;
  const View starts = segment_starts(from, dim, length);
  const View positions = segment_positions(starts, dim, length);
  const View nothing = {nullptr, Dtype::kInt8, {}, {}};

  Scan kernel = {.segments = {.line_length = line_length,
                              .length = length,
                              .steps = {byte_stride(to, dim), byte_stride(from, dim)}}};
  const auto scan_into = [&](const View& target, const View& carried) {
    launch_segments(kernel, loop_over(target, starts, carried, positions));
  };
  if (starts.sizes[dim] == 1) return scan_into(segment_starts(to, dim, length), nothing);

  const Scratch totals(*this, total_dtype(to.dtype), starts.sizes);
  const Scratch carried(*this, totals.dtype, totals.sizes);
  kernel.total_only = true;
  scan_into(totals, nothing);
  cumulative_sum(carried, totals, dim);
  kernel.total_only = false;
  kernel.segments.steps[2] = byte_stride(carried, dim);
  scan_into(segment_starts(to, dim, length), carried);
}

void CudaBackend::cumulative_product(const StridedView& output, const StridedView& input, int dim) {
  const View to = View::of(output);
  const View from = View::of(input);
  const int64_t length = to.sizes[dim];
  const View starts = segment_starts(from, dim, length);
  const View nothing = {nullptr, Dtype::kInt8, {}, {}};
  const Scan kernel = {.segments = {.line_length = length,
                                    .length = length,
                                    .steps = {byte_stride(to, dim), byte_stride(from, dim)}},
                       .multiplies = true};
  launch_segments(kernel, loop_over(segment_starts(to, dim, length), starts, nothing,
                                    segment_positions(starts, dim, length)));
}

void CudaBackend::matmul(const StridedView& output, const StridedView& left,
                         const StridedView& right) {
  const View product = View::of(output);
  const int64_t depth = left.sizes[2];
  if (depth == 0) return fill(plan_loop(output), 0);
  const double steps = static_cast<double>(count_of(output.sizes)) * static_cast<double>(depth);
  const bool fits = std::max(std::ranges::max(product.sizes), depth) <= kMaxBlasSize;
  if (!is_floating(output.dtype) || steps <= kMaxPlainSteps || !fits) {
    return multiply_by_dots(product, View::of(left), View::of(right));
  }
  // BLAS stores by columns, so it is asked for the transpose: (A B)' = B' A'.
  std::array<std::unique_ptr<Scratch>, 2> packed;
  const Gemm gemm = {.dtype = output.dtype,
                     .count = static_cast<int>(product.sizes[0]),
                     .rows = static_cast<int>(product.sizes[2]),
                     .columns = static_cast<int>(product.sizes[1]),
                     .depth = static_cast<int>(depth),
                     .left = blas_factor(View::of(right), packed[0]),
                     .right = blas_factor(View::of(left), packed[1]),
                     .product = output.data};
  const Status status = with_enough_memory([&] { return driver_.multiply(gemm); });
  if (status.code != Status::kUnsupported || element_size(output.dtype) > 2) return check(status);
  multiply_in_float32(product, View::of(left), View::of(right));
}

// For a GPU on which cuBLAS lacks a 16-bit dtype, as Turing lacks bfloat16.
void CudaBackend::multiply_in_float32(const View& output, const View& left, const View& right) {
  const Scratch wide_left(*this, Dtype::kFloat32, left.sizes);
  const Scratch wide_right(*this, Dtype::kFloat32, right.sizes);
  const Scratch wide_output(*this, Dtype::kFloat32, output.sizes);
  copy(loop_over(wide_left, left));
  copy(loop_over(wide_right, right));
  matmul(wide_output, wide_left, wide_right);
  copy(loop_over(output, wide_output));
}

Gemm::Factor CudaBackend::blas_factor(const View& factor, std::unique_ptr<Scratch>& packed) {
  if (const auto described = describe_transposed(factor)) return *described;
  const View distinct = factor.narrowed(0, 0, factor.strides[0] == 0 ? 1 : factor.sizes[0]);
  packed = std::make_unique<Scratch>(*this, factor.dtype, distinct.sizes);
  copy(loop_over(*packed, distinct));
  return *describe_transposed(View::of(*packed));
}

// Where the dot products are few and long, they are cut into segments, which a reduction adds up.
void CudaBackend::multiply_by_dots(const View& output, const View& left, const View& right) {
  const int64_t depth = left.sizes[2];
  const int64_t wanted_segments = divide_up(kManyLines, count_of(output.sizes));
  const int64_t length = std::max(divide_up(depth, wanted_segments), kShortestDotSegment);

  // All are indexed by segment, matrix, row and column.
  const auto [a, b] = std::tie(left.strides, right.strides);
  const Ints sizes = {depth, output.sizes[0], output.sizes[1], output.sizes[2]};
  const View rows =
      segment_starts({left.data, left.dtype, sizes, {a[2], a[0], a[1], 0}}, 0, length);
  const View columns =
      segment_starts({right.data, right.dtype, sizes, {b[1], b[0], 0, b[2]}}, 0, length);
  const auto dot_into = [&](const View& target) {
    const Segments segments = {.line_length = depth,
                               .length = length,
                               .steps = {0, byte_stride(left, 2), byte_stride(right, 1)}};
    launch_segments(Dot{.segments = segments},
                    loop_over(target, rows, columns, segment_positions(rows, 0, length)));
  };
  const View whole = View::broadcast(output, rows.narrowed(0, 0, 1).sizes);
  if (rows.sizes[0] == 1) return dot_into(whole);

  const Scratch parts(*this, total_dtype(output.dtype), rows.sizes);
  dot_into(parts);
  reduce(Reduction::kSum, whole, parts);  // This kernel converts to any output.
}

}  // namespace tsh::kernels::cuda

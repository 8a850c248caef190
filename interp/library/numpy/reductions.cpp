// NumPy's sum, mean, std, min, max, any and all.

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "interp/library/numpy/arithmetic.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/values/protocol.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/uninitialized.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/views.h"

namespace tsh::interp::numpy {
namespace {

// NumPy prints every digit of a sum, so the order of its additions shows: eight running sums over
// short blocks, and the blocks in pairs.
template <typename T>
T pairwise_sum(std::span<const T> terms) {
  constexpr size_t kLanes = 8;
  constexpr size_t kBlock = 128;
  if (terms.size() > kBlock) {
    const size_t half = terms.size() / 2 / kLanes * kLanes;
    return pairwise_sum(terms.first(half)) + pairwise_sum(terms.subspan(half));
  }
  const size_t whole = terms.size() / kLanes * kLanes;
  std::array<T, kLanes> lanes{};
  for (size_t i = 0; i < whole; ++i) lanes[i % kLanes] += terms[i];
  const T total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
                  ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  return std::accumulate(terms.begin() + whole, terms.end(), total);
}

// NumPy's iterator hands a sum its terms in chunks, each of which is summed pairwise and then added
// to the total. A chunk never crosses from one section of the terms into the next.
struct SumChunks {
  int64_t section;
  int64_t chunk;
};

// Terms that one stride reaches and that need no conversion are one chunk. Others go through a
// buffer, which takes in further axes if that at least doubles a chunk, and holds whole rows.
SumChunks chunks_for(const Layout& terms, bool converts) {
  constexpr int64_t kBufferSize = 8192;  // np.getbufsize()
  DimVector merged;                      // Sizes, from the innermost.
  int64_t next_stride = 0;
  for (int d = terms.rank(); d-- > 0;) {
    if (terms.size(d) == 1) continue;
    if (merged.empty() || terms.stride(d) != next_stride) merged.push_back(1);
    merged[merged.size() - 1] *= terms.size(d);
    next_stride = terms.stride(d) * terms.size(d);
  }
  int64_t section = merged.empty() ? 1 : merged[0];
  if (!converts && (merged.size() <= 1 || 2 * section > kBufferSize)) return {section, section};
  int64_t row = 1;
  for (size_t i = 1; i < merged.size() && section < kBufferSize; ++i) {
    row = section;
    section *= merged[i];
  }
  return {section, kBufferSize / row * row};
}

// One call: which axes go, and what is left.
class Reduction {
 public:
  Reduction(const Value& data, const Value& axis, const Value& keepdims)
      : array_(as_array_unless_tensor(data)), keeps_axes_(truthy(keepdims)) {
    const Layout& layout = array_->layout();
    walk_ = iteration_axes(layout.sizes(), {&layout, 1});
    axes_ = axis.is_none() || (array_->rank() == 0 && names_no_axis(axis))
                ? walk_
                : to_axes(axis, array_->rank());
  }

  const Array& array() const { return *array_; }

  int64_t count() const { return element_count(permuted(array_->layout(), axes_).sizes()); }

  // `reduce` is one of the runtime's, for which no axes would mean all.
  template <typename Reduce>
  Tensor apply(const Tensor& values, Reduce reduce) const {
    return axes_.empty() ? values : reduce(values, axes_, true);
  }

  Tensor sum_in(Dtype dtype) const {
    const Tensor values = computable_values(*array_, dtype, false);
    if (dtype == Dtype::kFloat32) return sum_floats<float>(values);
    if (dtype == Dtype::kFloat64) return sum_floats<double>(values);
    return apply(values,
                 [](const Tensor& x, IntSpan axes, bool keep) { return sum(x, axes, keep); });
  }

  // `values` have size 1 along the reduced axes.
  Value result(const Tensor& values, Dtype dtype) const {
    Layout layout = dense_layout(values.sizes(), walk_);
    Layout given = values.layout();
    for (int d = array_->rank(); d-- > 0 && !keeps_axes_;) {
      if (!is_reduced(d)) continue;
      layout.erase(d);
      given.erase(d);
    }
    return scalar_or_array(array_of(make_view(values, given), std::move(layout), dtype,
                                    StepKind::kComputed, array_.get()));
  }

 private:
  bool is_reduced(int64_t axis) const { return std::ranges::count(axes_, axis) > 0; }

  // The reduced axes that lie innermost in memory are summed pairwise, and the others in order.
  template <typename T>
  Tensor sum_floats(const Tensor& values) const {
    DimVector kept = values.sizes();
    for (const int64_t axis : axes_) kept[axis] = 1;
    Tensor sums = zeros(contiguous_layout(kept), {values.dtype(), Device::kCpu});
    if (values.numel() == 0) return sums;
    const Tensor packed = clone(permute(values, walk_), MemoryFormat::kContiguous);
    Layout outer = permuted(broadcast_layout(sums.layout(), values.sizes()), walk_);
    int64_t run = 1;
    for (int d = outer.rank(); d-- > 0 && (is_reduced(walk_[d]) || outer.size(d) == 1);
         outer.erase(d))
      run *= outer.size(d);
    const Layout terms = permuted(array_->layout(), IntSpan(walk_).subspan(outer.rank()));
    const SumChunks chunks = chunks_for(terms, values.dtype() != array_->dtype());
    warn_if_uninitialized(values);
    const auto* next = reinterpret_cast<const T*>(packed.checked_view().data);
    auto* totals = reinterpret_cast<T*>(sums.checked_view().data);
    walk_indices(outer.sizes(), [&](IntSpan index) {
      for (int64_t done = 0; done < run;) {
        const int64_t count = std::min(chunks.chunk, chunks.section - done % chunks.section);
        totals[outer.offset_of(index)] += pairwise_sum(std::span<const T>(next + done, count));
        done += count;
      }
      next += run;
      return true;
    });
    return sums;
  }

  Ref<Array> array_;
  bool keeps_axes_;
  DimVector walk_;  // All the axes, from the outermost in memory.
  DimVector axes_;
};

Value sum_array(const Bound& args) {
  const Reduction reduction(args[0], args[1], args[3]);
  const Dtype own = reduction.array().dtype();
  const Dtype widest = kind_of(own) == 'u' ? Dtype::kUInt64 : Dtype::kInt64;
  const Dtype dtype = to_optional_dtype(args[2]).value_or(is_inexact(own) ? own : widest);
  return reduction.result(reduction.sum_in(dtype), dtype);
}

Value mean_array(const Bound& args) {
  const Reduction reduction(args[0], args[1], args[3]);
  const Dtype own = reduction.array().dtype();
  const Dtype dtype = to_optional_dtype(args[2]).value_or(is_inexact(own) ? own : Dtype::kFloat64);
  const Tensor sums = reduction.sum_in(dtype == Dtype::kFloat16 ? Dtype::kFloat32 : dtype);
  return reduction.result(
      as_dtype(sums, promote(sums.dtype(), Dtype::kFloat64)) / reduction.count(), dtype);
}

// Takes the steps of NumPy's _var and _std, since each rounding and the order of each sum show in
// the last digit.
Value standard_deviation(const Bound& args) {
  refuse_argument(args[3], "out");
  refuse_argument(args[6], "where");
  refuse_argument(args[7], "mean");
  refuse_argument(args[8], "correction");
  const Ref<Array> array = as_array_unless_tensor(args[0]);
  if (!args[1].is_none())
    to_axes(args[1], array->rank());  // Unlike sum, refuses a 0-d array's axis 0.
  const Dtype own = array->dtype();
  const std::optional<Dtype> asked = to_optional_dtype(args[2]);
  const Dtype dtype = asked.value_or(is_inexact(own) ? own : Dtype::kFloat64);
  if (is_complex(own) || (dtype != Dtype::kFloat32 && dtype != Dtype::kFloat64)) {
    throw MissingFeature<kTypeError>(
        "tensorsh leaves out std in {}\nhelp: convert to float32 or float64 with astype",
        name_of(is_complex(own) ? own : dtype));
  }
  const auto sum_over = [&](const Reduction& terms, double divisor) {
    return as_dtype(as_dtype(terms.sum_in(dtype), Dtype::kFloat64) / divisor, dtype);
  };
  const Reduction elements(array, args[1], Value::boolean(true));
  const auto count = static_cast<double>(elements.count());
  const Value mean = elements.result(sum_over(elements, count), dtype);
  const Value deviations = array_binary(BinaryOp::kSubtract, array, mean);
  const Value squared = array_binary(BinaryOp::kMultiply, deviations, deviations);
  begin_operation("std");
  const Reduction squares(squared, args[1], args[5]);
  const Tensor variance = sum_over(squares, std::max(count - to_double(args[4]), 0.0));
  return squares.result(tsh::unary<kernels::Sqrt>(variance), dtype);
}

using RuntimeReduction = Tensor (*)(const Tensor&, ReducedDims, bool, Destination);

template <RuntimeReduction Reduce>
Tensor reduced_by(const Reduction& reduction, Dtype dtype) {
  return reduction.apply(
      computable_values(reduction.array(), dtype, true),
      [](const Tensor& x, IntSpan axes, bool keep) { return Reduce(x, axes, keep, {}); });
}

template <RuntimeReduction Reduce>
Value extreme_of(const Bound& args) {
  const Reduction reduction(args[0], args[1], args[2]);
  if (reduction.count() == 0) {
    throw ValueError("{} of no elements is undefined, and the shape is {}", context.operation.name,
                     tuple_text(reduction.array().sizes()));
  }
  const Dtype dtype = reduction.array().dtype();
  return reduction.result(reduced_by<Reduce>(reduction, dtype), dtype);
}

template <RuntimeReduction Reduce>
Value truth_of(const Bound& args) {
  const Reduction reduction(args[0], args[1], args[2]);
  return reduction.result(reduced_by<Reduce>(reduction, Dtype::kBool), Dtype::kBool);
}

constexpr std::string_view kSumming = "a, axis=None, dtype=None, *, keepdims=False";
constexpr std::string_view kChoosing = "a, axis=None, *, keepdims=False";

constexpr auto kReductions = std::to_array<Definition>({
    {Form::kBoth, "sum", kSumming, sum_array},
    {Form::kBoth, "mean", kSumming, mean_array},
    {Form::kBoth, "std",
     "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=, mean=, correction=",
     standard_deviation},
    {Form::kBoth, "min", kChoosing, extreme_of<amin>},
    {Form::kBoth, "max", kChoosing, extreme_of<amax>},
    {Form::kBoth, "any", kChoosing, truth_of<any>},
    {Form::kBoth, "all", kChoosing, truth_of<all>},
});

}  // namespace

Definitions reduction_functions() { return kReductions; }

}  // namespace tsh::interp::numpy

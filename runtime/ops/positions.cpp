#include "runtime/ops/positions.h"

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/split.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

__extension__ using WideCount = __int128;

// The sum of min(k, columns) for k from 1 to `last`.
WideCount staircase(WideCount last, WideCount columns) {
  const WideCount rising = std::clamp<WideCount>(last, 0, columns);
  return rising * (rising + 1) / 2 + std::max<WideCount>(last - columns, 0) * columns;
}

Tensor triangle_indices(int64_t rows, int64_t columns, int64_t offset, bool is_lower,
                        const TensorOptions& options) {
  if (rows < 0 || columns < 0) {
    throw RuntimeError("a matrix cannot have the negative sizes ({}, {})\nhelp: give 0 or more",
                       rows, columns);
  }
  const Dtype dtype = options.dtype.value_or(Dtype::kInt64);
  if (dtype != Dtype::kInt64 && dtype != Dtype::kInt32)
    refuse_dtype(dtype, "ask for torch.int32 or torch.int64");
  // Row r is cut before column r + cut. The lower triangle is what lies to the left of that.
  const WideCount cut =
      std::clamp<WideCount>(WideCount{offset} + (is_lower ? 1 : 0), -rows, columns);
  const WideCount left = staircase(rows + cut - 1, columns) - staircase(cut - 1, columns);
  const WideCount wanted = is_lower ? left : WideCount{rows} * columns - left;
  if (wanted > INT64_MAX) {
    throw RuntimeError("the count of that triangle of sizes ({}, {}) overflows 64 bits", rows,
                       columns);
  }
  const auto count = static_cast<int64_t>(wanted);
  const auto list_them = [&](const WriteGate& gate) {
    auto* listed = reinterpret_cast<int64_t*>(gate.output().data);
    int64_t done = 0;
    for (auto row = static_cast<int64_t>(is_lower && cut < 0 ? -cut : 0); done < count; ++row) {
      const auto edge = static_cast<int64_t>(std::clamp<WideCount>(row + cut, 0, columns));
      for (int64_t column = is_lower ? 0 : edge; column < (is_lower ? edge : columns); ++column) {
        listed[done] = row;
        listed[count + done++] = column;
      }
    }
  };
  const Result result = {contiguous_layout(DimVector{2, count}), Dtype::kInt64,
                         options.device_or_default(), StepKind::kNew};
  return as_dtype(produce({}, result, {{.on_host = true}}, list_them), dtype);
}

}  // namespace

Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset, const TensorOptions& options) {
  return triangle_indices(rows, columns, offset, true, options);
}

Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset, const TensorOptions& options) {
  return triangle_indices(rows, columns, offset, false, options);
}

std::vector<Tensor> unravel_index(const Tensor& positions, IntSpan sizes) {
  if (!kIntegers.contains(positions.dtype()))
    refuse_dtype(positions.dtype(), "convert with .long()", kTypeError);
  if (std::ranges::any_of(sizes, [&](int64_t size) { return size < (positions.numel() > 0); })) {
    throw ValueError("no position lies in a tensor of sizes {}\nhelp: give sizes of 1 or more",
                     tuple_text(sizes));
  }
  const auto listed = [&](IntSpan numbers) {
    return from_values(DimVector{std::ssize(numbers)},
                       std::vector<Scalar>(numbers.begin(), numbers.end()), Dtype::kInt64,
                       positions.device());
  };
  const Tensor steps = binary<kernels::FloorDivide>(unsqueeze(positions, -1),
                                                    listed(contiguous_layout(sizes).strides()));
  return unbind(binary<kernels::Remainder>(steps, listed(sizes)), -1);
}

}  // namespace tsh

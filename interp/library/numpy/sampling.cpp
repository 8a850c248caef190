#include "interp/library/numpy/sampling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/indexing.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"

namespace tsh::interp::numpy {
namespace {

Tensor drawn_fractions(BitStream& bits, IntSpan sizes) {
  return drawn<double>(sizes, [&](std::span<double> all) {
    for (double& one : all) one = bits.next_fraction();
  });
}

Tensor uniform_bound(const Value& bound) {
  const Ref<Array> array = as_array(bound);
  if (is_complex(array->dtype())) throw TypeError("the bounds of uniform cannot be complex");
  return values_of(*array, Dtype::kFloat64);
}

void check_widths(const Tensor& widths, Bounds bounds) {
  const Tensor packed = clone(widths, MemoryFormat::kContiguous);
  const std::span all(reinterpret_cast<const double*>(packed.checked_view().data), packed.numel());
  for (const double width : all) {
    if (!std::isfinite(width)) throw OverflowError("high - low must be finite, but is {}", width);
  }
  for (const double width : all) {
    if (bounds == Bounds::kAscending && std::signbit(width))
      throw ValueError("high - low must not be negative, but is {}", width);
  }
}

// From 0 to `most`, by masking a word and rejecting what is too large (NumPy's random_interval).
uint32_t index_up_to(BitStream& bits, uint32_t most) {
  const uint32_t mask = UINT32_MAX >> std::countl_zero(most);
  while (true) {
    if (const uint32_t index = bits.next_word() & mask; index <= most) return index;
  }
}

}  // namespace

DimVector sample_shape(const Value& size) { return size.is_none() ? DimVector() : to_shape(size); }

Value number_or_sample(const Tensor& values, const Value& size) {
  if (size.is_none()) return to_value(item(values));
  return owner_of(values);
}

Value sample_fractions(BitStream& bits, const Value& size) {
  return number_or_sample(drawn_fractions(bits, sample_shape(size)), size);
}

Value sample_uniform(BitStream& bits, const Value& low, const Value& high, const Value& size,
                     Bounds bounds) {
  const Tensor start = uniform_bound(low);
  const Tensor end = uniform_bound(high);
  const DimVector of_bounds = broadcast_shapes(start.sizes(), end.sizes());
  const Tensor widths = end - start;
  check_widths(widths, bounds);
  const DimVector sizes = size.is_none() ? of_bounds : to_shape(size);
  if (!broadcasts_to(of_bounds, sizes)) {
    throw ValueError("bounds of the shape {} do not broadcast to the size {}",
                     tuple_text(of_bounds), tuple_text(sizes));
  }
  const Tensor values = start + widths * drawn_fractions(bits, sizes);
  if (size.is_none() && sizes.empty()) return to_value(item(values));
  return array_of(values, contiguous_layout(sizes), Dtype::kFloat64, StepKind::kNew, nullptr);
}

Ref<Array> items_to_permute(const Value& x) {
  const std::optional<int64_t> count =
      is_scalar(x) && !is_tensor(x) ? type_of(x).index(x) : std::nullopt;
  if (!count) return as_array(x);
  return owner_of(
      drawn<int64_t>(DimVector{std::max<int64_t>(*count, 0)},
                     [](std::span<int64_t> all) { std::iota(all.begin(), all.end(), 0); }));
}

// The Fisher-Yates shuffle, from the last item down.
Value sample_permutation(BitStream& bits, const Ref<Array>& items, int axis) {
  // NumPy copies a 1-d array only if it shares memory with the argument, as an empty one does not.
  if (items->rank() == 1 && items->numel() == 0) return items;
  const int64_t count = items->sizes()[axis];
  if (count > UINT32_MAX)
    throw MissingFeature<kValueError>("tensorsh leaves out a permutation of {} items", count);
  const Tensor order = drawn<int64_t>(DimVector{count}, [&](std::span<int64_t> all) {
    std::iota(all.begin(), all.end(), 0);
    for (int64_t last = count - 1; last > 0; --last)
      std::swap(all[last], all[index_up_to(bits, static_cast<uint32_t>(last))]);
  });
  std::vector<Value> key(axis, make_ref<Slice>(Value::none(), Value::none(), Value::none()));
  key.emplace_back(owner_of(order));
  return read_items(*items, make_tuple(std::move(key)));
}

}  // namespace tsh::interp::numpy

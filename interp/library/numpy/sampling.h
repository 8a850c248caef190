#pragma once

// The draws that numpy.random's global functions and its Generator make alike, each from its own
// stream of bits.

#include <cstdint>
#include <span>

#include "interp/library/numpy/array.h"
#include "kernels/common/element.h"
#include "runtime/ops/creation.h"

namespace tsh::interp::numpy {

class BitStream {
 public:
  virtual ~BitStream() = default;

  virtual uint32_t next_word() = 0;
  virtual double next_fraction() = 0;  // From 0 up to 1.
};

// `draw` fills the elements of a new array, which are of type T.
template <typename T, typename Draw>
Tensor drawn(IntSpan sizes, Draw draw) {
  Tensor values = zeros(contiguous_layout(sizes), {kernels::kDtypeOf<T>, Device::kCpu});
  draw(std::span(reinterpret_cast<T*>(values.checked_view().data), values.numel()));
  return values;
}

// The shape for a size=, which has no axes for None.
DimVector sample_shape(const Value& size);
// A Python number if `size` is None, and otherwise an array that owns `values`.
Value number_or_sample(const Tensor& values, const Value& size);

Value sample_fractions(BitStream& bits, const Value& size);

// Whether `high` may be less than `low`.
enum class Bounds : uint8_t { kAnyOrder, kAscending };
Value sample_uniform(BitStream& bits, const Value& low, const Value& high, const Value& size,
                     Bounds bounds);

// np.arange(x) if `x` is an integer, and otherwise np.asarray(x).
Ref<Array> items_to_permute(const Value& x);
Value sample_permutation(BitStream& bits, const Ref<Array>& items, int axis);

}  // namespace tsh::interp::numpy

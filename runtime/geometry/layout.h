#pragma once

// Where a tensor's elements lie in its storage, and PyTorch's rules for choosing strides.

#include <cstdint>
#include <span>

#include "runtime/geometry/dims.h"
#include "runtime/geometry/overlap.h"
#include "runtime/geometry/sizes_and_strides.h"

namespace tsh {

// Strides and offset count elements, and none is negative.
struct Layout : SizesAndStrides {
  using SizesAndStrides::SizesAndStrides;
  Layout(SizesAndStrides dims, int64_t first = 0)
      : SizesAndStrides(std::move(dims)), offset(first) {}

  int64_t size(int dim) const { return sizes()[dim]; }
  int64_t stride(int dim) const { return strides()[dim]; }
  bool empty() const { return std::ranges::find(sizes(), 0) != sizes().end(); }

  // One past the last element addressed; 0 if there is none, as an empty view may sit anywhere.
  int64_t end_offset() const;
  int64_t offset_of(IntSpan index) const;
  // For the overlap solver, and valid while this layout is. Between layouts of one dtype the width
  // of an element makes no difference, so it may be left out.
  Footprint footprint(int64_t element_size = 1) const {
    return {sizes(), strides(), offset, element_size};
  }

  struct Measures {
    int64_t element_count;
    int64_t end_offset;
  };
  // Every new view needs both, so this finds them in one inline pass. An empty or overflowing
  // layout goes to the functions that handle and report that.
  Measures measure() const {
    const IntSpan all_sizes = sizes();
    const IntSpan all_strides = strides();
    Measures total = {1, 0};
    if (__builtin_add_overflow(offset, 1, &total.end_offset)) return measure_empty_or_overflowing();
    for (size_t d = 0; d < all_sizes.size(); ++d) {
      int64_t span = 0;
      if (all_sizes[d] <= 0 ||
          __builtin_mul_overflow(total.element_count, all_sizes[d], &total.element_count) ||
          __builtin_mul_overflow(all_sizes[d] - 1, all_strides[d], &span) ||
          __builtin_add_overflow(total.end_offset, span, &total.end_offset)) [[unlikely]]
        return measure_empty_or_overflowing();
    }
    return total;
  }
  Measures measure_empty_or_overflowing() const { return {element_count(sizes()), end_offset()}; }

  bool operator==(const Layout&) const = default;

  int64_t offset = 0;
};

enum class MemoryFormat : uint8_t { kContiguous, kPreserve, kChannelsLast, kChannelsLast3d };

// Fresh strides count size 0 as 1.
Layout contiguous_layout(IntSpan sizes);
// The same in place, for sizes that element_count accepts. It keeps the offset.
inline void make_contiguous(Layout& layout, IntSpan sizes) {
  if (std::ssize(sizes) != layout.rank()) layout.resize(sizes.size());
  const std::span<int64_t> own_sizes = layout.sizes();
  const std::span<int64_t> strides = layout.strides();
  int64_t stride = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    own_sizes[d] = sizes[d];
    strides[d] = stride;
    if (d > 0) stride = checked_mul(stride, std::max<int64_t>(sizes[d], 1));
  }
}
// Refuses kPreserve, and a channels-last format of another rank.
Layout formatted_layout(IntSpan sizes, MemoryFormat format);
// A dense layout for a copy. kPreserve keeps the order of the dimensions in memory.
Layout layout_like(const Layout& model, MemoryFormat format = MemoryFormat::kPreserve);
// A dense layout whose dimensions lie in memory as the operands' do. The first operand that orders
// two dimensions decides, and a stride of 0 orders nothing.
Layout layout_following(IntSpan sizes, std::span<const Layout* const> operands);
// A dense layout whose dimensions lie in memory in the given order, from the outermost.
Layout layout_in_order(IntSpan sizes, IntSpan order);
// The reverse, for any layout.
DimVector dim_order(const Layout& layout);

inline bool is_contiguous(const Layout& layout) {
  const IntSpan sizes = layout.sizes();
  const IntSpan strides = layout.strides();
  uint64_t expected = 1;  // It can wrap only if the tensor is empty.
  for (size_t d = sizes.size(); d-- > 0; expected *= sizes[d]) {
    if (sizes[d] != 1 && static_cast<uint64_t>(strides[d]) != expected) return layout.empty();
  }
  return true;
}
bool is_contiguous(const Layout& layout, MemoryFormat format);
// Contiguous, and with no dimension of size 0 or 1. PyTorch's rules for the strides of those depend
// on the operation, so short paths leave them alone.
inline bool is_strictly_contiguous(const Layout& layout) {
  const IntSpan sizes = layout.sizes();
  const IntSpan strides = layout.strides();
  uint64_t expected = 1;
  for (size_t d = sizes.size(); d-- > 0; expected *= sizes[d]) {
    if (sizes[d] <= 1 || static_cast<uint64_t>(strides[d]) != expected) return false;
  }
  return true;
}
inline bool is_channels_last(const Layout& layout) {
  return is_contiguous(layout, MemoryFormat::kChannelsLast) ||
         is_contiguous(layout, MemoryFormat::kChannelsLast3d);
}
// Whether the elements fill one stretch of memory, each once, in any order of the dimensions.
bool is_non_overlapping_and_dense(const Layout& layout);
// Whether some dimension repeats its elements through a stride of 0.
bool is_expanded(const Layout& layout);
// Whether `part` stays inside the stretch of storage that `whole` spans.
inline bool lies_within(const Layout& part, const Layout& whole) {
  return part.offset >= whole.offset && part.end_offset() <= whole.end_offset();
}
// The format that the order of the strides resembles, gaps or not.
MemoryFormat suggested_format(const Layout& layout);

// The same elements, with stride 0 along the dimensions that broadcasting to `sizes` stretches.
Layout broadcast_layout(const Layout& layout, IntSpan sizes);
// The reverse: size 1 along the dimensions whose stride is 0.
Layout without_repeats(Layout layout);

}  // namespace tsh

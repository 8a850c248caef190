#include "runtime/geometry/layout.h"

#include <numeric>
#include <utility>

#include "runtime/base/error.h"

namespace tsh {
namespace {

// Dimensions from innermost to outermost; empty for the formats that are not channels-last.
IntSpan channels_last_order(MemoryFormat format) {
  static constexpr std::array<int64_t, 4> kImage = {1, 3, 2, 0};
  static constexpr std::array<int64_t, 5> kVolume = {1, 4, 3, 2, 0};
  if (format == MemoryFormat::kChannelsLast) return kImage;
  if (format == MemoryFormat::kChannelsLast3d) return kVolume;
  return {};
}

DimVector last_to_first(size_t rank) {
  DimVector order(rank, 0);
  std::iota(std::reverse_iterator(order.end()), std::reverse_iterator(order.begin()), 0);
  return order;
}

// PyTorch counts an empty dimension as size 1 in some paths and as size 0 in others.
Layout packed_in_order(IntSpan sizes, IntSpan order, int64_t least_size) {
  element_count(sizes);
  Layout layout;
  layout.set_sizes(sizes);
  int64_t stride = 1;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i > 0) stride = checked_mul(stride, std::max(sizes[order[i - 1]], least_size));
    layout.strides()[order[i]] = stride;
  }
  return layout;
}

bool is_packed_in_order(const Layout& layout, IntSpan order) {
  int64_t expected = 1;
  for (const int64_t dim : order) {
    const int64_t size = layout.sizes()[dim];
    if (size == 1) continue;
    if (layout.strides()[dim] != expected) return false;
    if (__builtin_mul_overflow(expected, size, &expected)) return false;
  }
  return true;
}

int64_t broadcast_stride(const Layout& layout, IntSpan sizes, int64_t dim) {
  const auto own = static_cast<int>(dim - std::ssize(sizes) + layout.rank());
  return own >= 0 && layout.size(own) == sizes[dim] ? layout.stride(own) : 0;
}

// Positive if `inner` belongs outside `outer`, negative if they are in order, 0 if no operand's
// strides tell (should_swap in PyTorch's TensorIterator).
int compare_dims(IntSpan sizes, std::span<const Layout* const> operands, int64_t inner,
                 int64_t outer) {
  for (const Layout* operand : operands) {
    const int64_t inner_stride = broadcast_stride(*operand, sizes, inner);
    const int64_t outer_stride = broadcast_stride(*operand, sizes, outer);
    if (inner_stride == 0 || outer_stride == 0) continue;
    if (inner_stride != outer_stride) return inner_stride > outer_stride ? 1 : -1;
    if (sizes[inner] > sizes[outer]) return 1;
  }
  return 0;
}

// compare_dims is no strict weak order, so the result depends on the sort. PyTorch's
// reorder_dimensions is an insertion sort that looks past the pairs that compare as 0.
DimVector memory_order(IntSpan sizes, std::span<const Layout* const> operands) {
  DimVector order = last_to_first(sizes.size());
  for (size_t next = 1; next < order.size(); ++next) {
    size_t moving = next;
    for (size_t other = next; other-- > 0;) {
      const int order_of_pair = compare_dims(sizes, operands, order[other], order[moving]);
      if (order_of_pair < 0) break;
      if (order_of_pair > 0) std::swap(order[other], order[std::exchange(moving, other)]);
    }
  }
  return order;
}

// Whether the strides rise in the order of a channels-last format, gaps or not (PyTorch's
// is_channels_last_strides_2d_s4 and its 3d twin).
bool resembles(const Layout& layout, MemoryFormat format) {
  const IntSpan order = channels_last_order(format);
  if (layout.rank() != std::ssize(order) || layout.empty() || layout.stride(1) == 0) return false;
  int64_t least = 0;
  for (const int64_t dim : order) {
    if (layout.strides()[dim] < least) return false;
    // With one channel of one pixel, both formats fit, and the plain one is assumed.
    if (dim == 0 && least == layout.stride(1)) return false;
    least = checked_mul(layout.strides()[dim], layout.sizes()[dim]);
  }
  return true;
}

[[noreturn]] void throw_unaddressable(const Layout& layout) {
  throw RuntimeError(
      "sizes {}, strides {} and offset {} are too large: the last element's position overflows 64 "
      "bits\nhelp: use smaller sizes, strides or offsets",
      tuple_text(layout.sizes()), tuple_text(layout.strides()), layout.offset);
}

}  // namespace

int64_t Layout::end_offset() const {
  const IntSpan all_sizes = sizes();
  const IntSpan all_strides = strides();
  int64_t end = 1;
  bool overflows = __builtin_add_overflow(end, offset, &end);
  for (size_t d = 0; d < all_sizes.size(); ++d) {
    if (all_sizes[d] == 0) return 0;
    int64_t span = 0;
    overflows |= __builtin_mul_overflow(all_sizes[d] - 1, all_strides[d], &span);
    overflows |= __builtin_add_overflow(end, span, &end);
  }
  if (overflows) throw_unaddressable(*this);
  return end;
}

int64_t Layout::offset_of(IntSpan index) const {
  return std::inner_product(index.begin(), index.end(), strides().begin(), offset);
}

Layout contiguous_layout(IntSpan sizes) {
  element_count(sizes);
  Layout layout(sizes.size());
  make_contiguous(layout, sizes);
  return layout;
}

Layout formatted_layout(IntSpan sizes, MemoryFormat format) {
  if (format == MemoryFormat::kContiguous) return contiguous_layout(sizes);
  if (format == MemoryFormat::kPreserve) {
    throw RuntimeError(
        "preserve_format has no strides to preserve here\nhelp: use contiguous_format");
  }
  const IntSpan order = channels_last_order(format);
  if (order.size() != sizes.size()) {
    throw RuntimeError(
        "sizes {} have {} dimensions, but channels_last needs 4 (N, C, H, W) and channels_last_3d "
        "needs 5\nhelp: unsqueeze(0) adds a batch dimension",
        tuple_text(sizes), sizes.size());
  }
  return packed_in_order(sizes, order, 0);
}

Layout layout_like(const Layout& model, MemoryFormat format) {
  if (format != MemoryFormat::kPreserve) return formatted_layout(model.sizes(), format);
  if (is_non_overlapping_and_dense(model)) return {model, 0};
  return packed_in_order(model.sizes(), memory_order(model.sizes(), std::array{&model}), 1);
}

Layout layout_following(IntSpan sizes, std::span<const Layout* const> operands) {
  // These shortcuts are observable: they decide the strides of dimensions of size 0 and 1.
  const auto all = [&](auto holds) {
    return std::ranges::all_of(operands, [&](const Layout* operand) { return holds(*operand); });
  };
  if (all([&](const Layout& operand) { return same(operand.sizes(), sizes); })) {
    for (const MemoryFormat format : {MemoryFormat::kContiguous, MemoryFormat::kChannelsLast}) {
      if (all([&](const Layout& operand) { return is_contiguous(operand, format); })) {
        return formatted_layout(sizes, format);
      }
    }
    const Layout& first = *operands.front();
    const auto like_first = [&](const Layout& other) {
      return same(other.strides(), first.strides());
    };
    if (all(like_first) && is_non_overlapping_and_dense(first)) return {first, 0};
  }
  const DimVector order = memory_order(sizes, operands);
  if (std::ranges::is_sorted(order, std::greater())) return contiguous_layout(sizes);
  return packed_in_order(sizes, order, 0);
}

Layout layout_in_order(IntSpan sizes, IntSpan order) {
  DimVector innermost_first = order;
  std::ranges::reverse(innermost_first);
  return packed_in_order(sizes, innermost_first, 1);
}

DimVector dim_order(const Layout& layout) {
  // A format decides the place of the dimensions of size 1, unless the layout fits both.
  const bool is_plain = is_contiguous(layout);
  const bool is_image = is_contiguous(layout, MemoryFormat::kChannelsLast);
  DimVector order = is_plain == is_image ? memory_order(layout.sizes(), std::array{&layout})
                    : is_plain           ? last_to_first(layout.rank())
                               : DimVector(channels_last_order(MemoryFormat::kChannelsLast));
  std::ranges::reverse(order);
  return order;
}

bool is_contiguous(const Layout& layout, MemoryFormat format) {
  const IntSpan order = channels_last_order(format);
  if (order.empty()) return is_contiguous(layout);
  return layout.rank() == std::ssize(order) && is_packed_in_order(layout, order);
}

bool is_non_overlapping_and_dense(const Layout& layout) {
  if (is_contiguous(layout)) return true;
  if (layout.rank() == 1) return false;
  DimVector order = last_to_first(layout.rank());
  std::ranges::sort(order, {}, [&](int64_t dim) { return layout.strides()[dim]; });
  return is_packed_in_order(layout, order);
}

bool is_expanded(const Layout& layout) {
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.stride(d) == 0 && layout.size(d) > 1) return !layout.empty();
  }
  return false;
}

MemoryFormat suggested_format(const Layout& layout) {
  for (const MemoryFormat format : {MemoryFormat::kChannelsLast, MemoryFormat::kChannelsLast3d}) {
    if (resembles(layout, format)) return format;
  }
  return MemoryFormat::kContiguous;
}

Layout broadcast_layout(const Layout& layout, IntSpan sizes) {
  Layout result(SizesAndStrides(sizes.size()), layout.offset);
  for (int d = 0; d < result.rank(); ++d) {
    result.sizes()[d] = sizes[d];
    result.strides()[d] = broadcast_stride(layout, sizes, d);
  }
  return result;
}

Layout without_repeats(Layout layout) {
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.stride(d) == 0 && layout.size(d) > 1) layout.sizes()[d] = 1;
  }
  return layout;
}

}  // namespace tsh

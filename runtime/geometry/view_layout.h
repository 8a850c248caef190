#pragma once

// The layouts of views. Each function raises where PyTorch's operation of that name does.

#include <optional>
#include <string>
#include <variant>

#include "runtime/geometry/layout.h"

namespace tsh {

[[noreturn]] void refuse_step(int64_t step, int dim);

inline void skip_elements(Layout& layout, int dim, int64_t count) {
  layout.offset = checked_add(layout.offset, checked_mul(count, layout.stride(dim)));
}

// The three steps of basic indexing, which change a layout so that a chain of them makes one view.

inline void select_in(Layout& layout, int dim, int64_t index) {
  skip_elements(layout, dim, wrap_index(index, layout.size(dim), dim));
  layout.erase(dim);
}

inline void slice_in(Layout& layout, int dim, std::optional<int64_t> start,
                     std::optional<int64_t> stop, int64_t step) {
  if (step <= 0) refuse_step(step, dim);
  const int64_t size = layout.size(dim);
  const auto clamp = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  const int64_t first = clamp(start.value_or(0));
  const int64_t length = clamp(stop.value_or(size)) - first;
  skip_elements(layout, dim, first);
  layout.sizes()[dim] = std::max<int64_t>(length, 0);
  if (step == 1) return;
  if (length > 0) layout.sizes()[dim] = 1 + (length - 1) / step;
  layout.strides()[dim] = checked_mul(layout.stride(dim), step);
}

void unsqueeze_in(Layout& layout, int dim);

Layout diagonal_layout(const Layout& layout, int64_t offset, int64_t dim1, int64_t dim2);
Layout expanded_layout(const Layout& old, IntSpan sizes);
// Checks what a user gave for a layout, but for its bounds.
Layout explicit_layout(IntSpan sizes, IntSpan strides, int64_t offset);

// `sizes`, with a -1 replaced so that they hold `numel` elements.
DimVector infer_sizes(IntSpan sizes, int64_t numel);

// Two dimensions with a gap or a jump between them in memory; any in between have size 1.
struct UnmergeableDims {
  int outer;
  int inner;
};

// The same elements under `sizes`, or what stands in the way (PyTorch's computeStride).
std::variant<Layout, UnmergeableDims> view_layout(const Layout& old, IntSpan sizes);

// "dims 0 and 1 cannot merge: …"
std::string why_unmergeable(const Layout& layout, UnmergeableDims dims);
// The same for the dimensions that deny `layout` a view of `sizes`; empty if it has one.
std::string why_no_view(const Layout& layout, IntSpan sizes);

}  // namespace tsh

#pragma once

// NumPy's functions that give a view, or a view where they can.

#include <optional>

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

// The same elements in C order under another shape, if strides can give that.
std::optional<Layout> reshaped_layout(const Layout& old, IntSpan sizes);
// With a -1 replaced.
DimVector shape_for(const Array& array, IntSpan sizes);

Ref<Array> reshaped(const Array& array, IntSpan sizes, Order order = Order::kC);
Ref<Array> with_new_axes(const Array& array, const Value& axes);
// The real or the imaginary parts of a complex array.
Ref<Array> part_of(const Array& array, int64_t part);

}  // namespace tsh::interp::numpy

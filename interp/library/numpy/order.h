#pragma once

// The strides that NumPy gives a new array. Here a layout's strides may be negative.

#include <span>
#include <string_view>

#include "interp/values/value.h"
#include "runtime/geometry/layout.h"

namespace tsh::interp::numpy {

// NumPy's order=: rows, columns, columns if the input has them, and as the input has it.
enum class Order : uint8_t { kC, kFortran, kAny, kKeep };

Order to_order(const Value& letter);

Layout transposed(Layout layout);
Layout permuted(const Layout& layout, IntSpan axes);
inline bool is_fortran(const Layout& layout) { return is_contiguous(transposed(layout)); }
// kC or kFortran, for an order that is not kKeep.
Order settled(Order order, const Layout& input);

// `axes` lists the dimensions from the outermost in memory to the innermost.
Layout dense_layout(IntSpan sizes, IntSpan axes);
Layout dense_layout(IntSpan sizes, Order order);

// From the longest step through memory to the shortest.
DimVector axes_by_stride(const Layout& layout);
// For a copy of `input`.
Layout copy_layout(const Layout& input, Order order);
// The order in which NumPy's iterator walks `operands`, which broadcast to `sizes`: C order, but
// where all that have a say agree on another.
DimVector iteration_axes(IntSpan sizes, std::span<const Layout> operands);

}  // namespace tsh::interp::numpy

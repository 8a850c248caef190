#pragma once

// The strides that NumPy gives a new array. Here a layout's strides may be negative.

#include <span>
#include <string_view>

#include "interp/values/value.h"
#include "runtime/geometry/layout.h"

namespace tsh::interp::numpy {

// NumPy's order=. kAny is Fortran order if the input is in it, and otherwise C order. kKeep follows
// the input's strides.
enum class Order : uint8_t { kC, kFortran, kAny, kKeep };

Order to_order(const Value& letter);

DimVector axes_in_order(size_t rank);  // 0, 1, 2 and so on.
Layout transposed(Layout layout);
Layout permuted(const Layout& layout, IntSpan axes);
inline bool is_fortran(const Layout& layout) { return is_contiguous(transposed(layout)); }
// kC or kFortran, for an order that is not kKeep.
Order resolve_order(Order order, const Layout& input);

// `axes` lists the dimensions from the outermost in memory to the innermost.
Layout dense_layout(IntSpan sizes, IntSpan axes);
Layout dense_layout(IntSpan sizes, Order order);

// From the longest step through memory to the shortest.
DimVector axes_by_stride(const Layout& layout);
// For a copy of `input`.
Layout copy_layout(const Layout& input, Order order);
// The order in which NumPy's iterator walks `operands`, which broadcast to `sizes`: C order,
// except that two axes change places if every operand that moves along both has them reversed.
DimVector iteration_axes(IntSpan sizes, std::span<const Layout> operands);

}  // namespace tsh::interp::numpy

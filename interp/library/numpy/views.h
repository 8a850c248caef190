#pragma once

// NumPy's functions that give a view, or a view where they can.

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

Ref<Array> reshaped(const Array& array, IntSpan shape, Order order = Order::kC);
Ref<Array> with_new_axes(const Array& array, const Value& axes);
// The real or the imaginary parts of a complex array.
Ref<Array> part_of(const Array& array, int64_t part);

}  // namespace tsh::interp::numpy

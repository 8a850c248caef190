#pragma once

// `a[key]`, to read and to write. Integers, slices, None and `...` give a view. With an array or a
// list among them a read copies, and the integers count as arrays too.

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

Value read_items(const Array& array, const Value& key);
void write_items(const Array& array, const Value& key, const Value& value);

}  // namespace tsh::interp::numpy

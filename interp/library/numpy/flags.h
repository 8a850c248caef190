#pragma once

// An array's `flags` and `ctypes`.

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

Value flags_of(Array& array);
Value ctypes_of(Array& array);

// Refuses to make a view writeable while the memory's owner is not.
void set_writeable(Array& array, bool wanted);

}  // namespace tsh::interp::numpy

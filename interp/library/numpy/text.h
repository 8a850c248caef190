#pragma once

// An array as NumPy prints it, with its default options.

#include <string>

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

std::string array_str(const Array& array);
std::string array_repr(const Array& array);
// How many elements they show.
int64_t printed_count(const Array& array);

}  // namespace tsh::interp::numpy

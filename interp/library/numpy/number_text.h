#pragma once

// The digits that NumPy prints for a number, alone and as an element of an array.

#include <functional>
#include <span>
#include <string>

#include "runtime/core/scalar.h"

namespace tsh::interp::numpy {

std::string scalar_text(Element element);

// Gives all of `values`, and so each of them, one notation and one width.
std::function<std::string(Scalar)> element_format(std::span<const Scalar> values, Dtype dtype);

}  // namespace tsh::interp::numpy

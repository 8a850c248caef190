#pragma once

// The 8-bit floats, converted as PyTorch converts them.

#include <cstdint>

#include "kernels/common/dtype.h"

namespace tsh {

float from_float8(uint8_t bits, Dtype dtype);
// Rounds to nearest, and ties to even.
uint8_t to_float8(float value, Dtype dtype);

// For any float dtype.
double smallest_normal(Dtype dtype);

}  // namespace tsh

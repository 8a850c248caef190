#pragma once

#include <cstdint>

#include "runtime/ops/creation.h"

namespace tsh {

// `base` to the powers that linspace gives.
Tensor logspace(Scalar start, Scalar end, int64_t steps, double base,
                const TensorOptions& options = {}, Destination into = {});

}  // namespace tsh

#pragma once

#include <cstdint>
#include <optional>

#include "runtime/core/operand.h"

namespace tsh {

// Without `dim`, repeats the elements of the flattened tensor.
Tensor repeat_interleave(const Tensor& input, const Operand& repeats, std::optional<int64_t> dim);
// Each position of the vector `counts` as often as it says, on `device`. No count is negative.
Tensor repeated_positions(const Tensor& counts, Device device);

}  // namespace tsh

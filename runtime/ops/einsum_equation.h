#pragma once

// What an equation of einsum asks for, given the ranks of the operands.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/geometry/dims.h"

namespace tsh {

// An axis is a letter, or one of the dimensions that `...` stands for. The result's axes are
// numbered first and in its order, and then those that are summed over.
struct EinsumEquation {
  // Refuses an equation that is malformed or does not fit the ranks.
  EinsumEquation(std::string_view text, std::span<const int> ranks);

  std::vector<DimVector> axes_of_operand;  // For each of its dimensions.
  std::vector<std::string> axis_names;     // For messages.
  int result_rank = 0;
};

}  // namespace tsh

#include "runtime/core/operand.h"

#include <array>
#include <optional>
#include <stdexcept>

#include "runtime/core/promotion.h"

namespace tsh {

void Operand::fail_wrong_kind() {
  throw std::logic_error("an operand was taken for its other kind");
}

Dtype result_type(std::span<const Operand> operands) {
  const Dtype first = operands.front().dtype();
  if (std::ranges::all_of(operands.subspan(1),
                          [&](const Operand& other) { return other.dtype() == first; }))
    return first;
  std::array<std::optional<Dtype>, 3> by_priority;
  for (const Operand& operand : operands) {
    size_t priority = 0;
    if (operand.is_tensor()) priority = operand.tensor().rank() == 0 ? 1 : 2;
    std::optional<Dtype>& dtype = by_priority[priority];
    dtype = promote_types(dtype.value_or(operand.dtype()), operand.dtype());
  }
  Dtype result = Dtype::kBool;
  for (const std::optional<Dtype>& dtype : by_priority) {
    if (dtype) result = promote_weakly(*dtype, result);
  }
  return result;
}

}  // namespace tsh

#pragma once

#include <optional>

#include "runtime/core/tensor.h"

namespace tsh::interp {

// The layout that zeros_like, rand_like and the like give.
inline Layout layout_of(const Tensor& model, std::optional<MemoryFormat> format) {
  require_strided(model);
  return layout_like(model.layout(), format.value_or(MemoryFormat::kPreserve));
}

}  // namespace tsh::interp

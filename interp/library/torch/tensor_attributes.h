#pragma once

#include "interp/values/attributes.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

// A tensor's __dict__, or null.
inline Ref<Dict> attributes_of(const Tensor& tensor) {
  return Ref(static_cast<Dict*>(tensor.impl().attributes.get()));
}

}  // namespace tsh::interp

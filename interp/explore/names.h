#pragma once

#include <string>

#include "runtime/core/tensor.h"

namespace tsh::interp {

struct Named {
  std::string name;  // As a script would write it, such as `x` or `cache['k'][0]`. Not yet escaped.
  Tensor tensor;
};

}  // namespace tsh::interp

#pragma once

#include "interp/values/module.h"

namespace tsh::interp {

// torch.finfo and torch.iinfo.
void define_dtype_limits(Module& torch);

}  // namespace tsh::interp

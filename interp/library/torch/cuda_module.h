#pragma once

#include "interp/values/module.h"

namespace tsh::interp {

// torch.cuda
Ref<Module> make_cuda_module();

}  // namespace tsh::interp

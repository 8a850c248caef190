#pragma once

#include "interp/values/module.h"

namespace tsh::interp {

// torch.sparse
Ref<Module> make_sparse_module();

}  // namespace tsh::interp

#pragma once

#include "interp/values/module.h"

namespace tsh::interp {

// torch.testing, with assert_close.
Ref<Module> make_testing_module();

}  // namespace tsh::interp

#pragma once

#include "interp/values/module.h"

namespace tsh::interp::numpy {

// np.load, np.save and np.savez.
void define_file_functions(Module& module);

}  // namespace tsh::interp::numpy

#pragma once

#include "interp/values/module.h"

namespace tsh::interp {

// save_file, load_npy and the like, which scripts have without an import.
const Module& file_functions();

}  // namespace tsh::interp

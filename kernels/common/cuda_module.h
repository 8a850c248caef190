#pragma once

#include "kernels/common/backend.h"

namespace tsh::kernels {

// Loads the CUDA module on first use. Throws BackendError, with the cause and a way out, if this
// build has no module or this machine no usable GPU.
Backend& cuda_backend();

}  // namespace tsh::kernels

#pragma once

#include <memory>
#include <string>

#include "kernels/common/backend.h"

namespace tsh::kernels {

// Loads the CUDA module on first use. Throws BackendError, with the cause and a way out, if this
// build has no module or this machine no usable GPU. The next call then tries again.
Backend& cuda_backend();

// The same, or null if nothing has used CUDA yet.
Backend* started_cuda_backend();

// The bytes that CUDA tensors hold, each storage rounded up to 512 as in PyTorch. Loads nothing.
size_t cuda_bytes_in_use();

// The same as cuda_backend for the module in a given file. A module stays loaded until the process
// ends.
std::unique_ptr<Backend> load_cuda_backend(const std::string& path);

// Where the module is expected: beside the program. Throws BackendError if there is none.
std::string installed_cuda_module();

}  // namespace tsh::kernels

#pragma once

#include <memory>

#include "kernels/common/backend.h"
#include "kernels/cuda/driver.h"

namespace tsh::kernels::cuda {

// Starts `driver`, which must outlive the result. Throws BackendError if it finds no usable GPU.
std::unique_ptr<Backend> make_backend(Driver& driver);

// See cuda_bytes_in_use.
size_t bytes_in_use();

}  // namespace tsh::kernels::cuda

#pragma once

#include <cstdint>

#include "runtime/ops/views.h"

namespace tsh {

// Inputs of sizes (0,) are skipped, but still take part in choosing the dtype.
Tensor cat(TensorSpan tensors, int64_t dim, Destination into = {});
Tensor stack(TensorSpan tensors, int64_t dim, Destination into = {});
Tensor hstack(TensorSpan tensors, Destination into = {});
Tensor vstack(TensorSpan tensors, Destination into = {});
Tensor dstack(TensorSpan tensors, Destination into = {});
Tensor column_stack(TensorSpan tensors, Destination into = {});

}  // namespace tsh

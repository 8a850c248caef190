#pragma once

// PyTorch's from_numpy makes a storage that starts at the array's first element. Here the tensor
// lies on the array's own storage, so that the explorer sees what they share, and its window says
// which bytes PyTorch would call the storage.

#include "runtime/core/tensor.h"

namespace tsh {

// For a tensor with a new version counter. Its aliases have the window too.
void start_window_at(const Tensor& tensor);

// The element of the storage from which PyTorch counts the tensor's offset.
int64_t window_start(const Tensor& tensor);

// For a call that would show the storage. Refuses a tensor whose window is only a part of it.
void require_whole_storage(const Tensor& tensor);

}  // namespace tsh

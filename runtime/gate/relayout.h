#pragma once

// Changing where an existing tensor's elements lie. Each change bumps the version, unless its name
// says that PyTorch leaves that alone.

#include "runtime/core/tensor.h"

namespace tsh {

// Gives `tensor` another layout in its storage.
Tensor change_layout(const Tensor& tensor, Layout layout);
// These two first grow the storage if the layout needs more.
Tensor change_layout_and_grow(const Tensor& tensor, Layout layout);
void change_layout_unversioned(const Tensor& tensor, Layout layout);

// Points `tensor` at `storage`, growing it if need be. `source` is where that came from, if known.
Tensor rebind(const Tensor& tensor, Storage& storage, Layout layout, const Tensor* source);
// Gives `tensor` the storage, layout and dtype of `source`, or its entries if both are sparse.
void rebind_unversioned(const Tensor& tensor, const Tensor& source);

// Moves the storage to a buffer of another size, under all its tensors.
void resize_storage(Storage& storage, int64_t nbytes);

}  // namespace tsh

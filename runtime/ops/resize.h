#pragma once

// Changing which storage a tensor sees, or how much of it. Each returns its first argument.

#include <cstdint>
#include <optional>

#include "runtime/core/tensor.h"

namespace tsh {

Tensor resize(const Tensor& tensor, IntSpan sizes, std::optional<MemoryFormat> format = {});
Tensor resize_as(const Tensor& tensor, const Tensor& model,
                 std::optional<MemoryFormat> format = {});

// The forms of set_.
Tensor set_empty(const Tensor& tensor);
Tensor set_to(const Tensor& tensor, const Tensor& source);
Tensor set_to_storage(const Tensor& tensor, Storage& storage);
// Empty `strides` mean contiguous ones.
Tensor set_to_part(const Tensor& tensor, Storage& storage, int64_t offset, IntSpan sizes,
                   IntSpan strides);
// The same, with `offset` counted from the first element of a contiguous `source`.
Tensor set_to_part_of(const Tensor& tensor, const Tensor& source, int64_t offset, IntSpan sizes,
                      IntSpan strides);

// `tensor.data = source`, which also takes the dtype and leaves the version alone.
void set_data(const Tensor& tensor, const Tensor& source);

bool is_set_to(const Tensor& a, const Tensor& b);

}  // namespace tsh

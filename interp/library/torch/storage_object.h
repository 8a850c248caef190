#pragma once

// What untyped_storage() and storage() return.

#include "interp/library/torch/convert.h"

namespace tsh::interp {

// Without a dtype, its elements are bytes.
Value storage_object(Storage& storage, std::optional<Dtype> dtype);
const Type& untyped_storage_type();

// Null unless `value` is a storage.
Storage* find_storage(const Value& value);
std::optional<Dtype> dtype_of_storage(const Value& storage);

// All of a storage as a vector. Without `dtype`, PyTorch takes a typed one for floats, and an
// untyped one for int64.
Tensor tensor_on_storage(const Value& storage, std::optional<Dtype> dtype);

// A storage for a tensor to be set to.
struct StorageArgument {
  // Refuses a typed one of another dtype.
  Storage& for_tensor(const Tensor& tensor) const;

  const Value& value;
};

template <>
struct Parameter<StorageArgument> {
  static constexpr std::string_view kExpected = "a storage";
  static bool accepts(const Value& value) { return find_storage(value) != nullptr; }
  static StorageArgument from(Given given) { return {given[0]}; }
};

}  // namespace tsh::interp

#pragma once

// What untyped_storage() and storage() return.

#include "interp/library/torch/convert.h"

namespace tsh::interp {

// Without a dtype, its elements are bytes.
Value storage_object(Storage& storage, std::optional<Dtype> dtype);
const Type& untyped_storage_type();

// Null unless `value` is a storage.
Storage* find_storage(const Value& value);

template <>
struct Parameter<Storage> {
  static constexpr std::string_view kExpected = "a storage";
  static bool accepts(const Value& value) { return find_storage(value) != nullptr; }
  static Storage& from(Given given) { return *find_storage(given[0]); }
};

// A new tensor that sees `storage` through `layout`, with a version counter of its own.
Tensor tensor_on(Storage& storage, Layout layout, Dtype dtype);

}  // namespace tsh::interp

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

template <>
struct Parameter<Storage> {
  static constexpr std::string_view kExpected = "a storage";
  static bool accepts(const Value& value) { return find_storage(value) != nullptr; }
  static Storage& from(Given given) { return *find_storage(given[0]); }
};

}  // namespace tsh::interp

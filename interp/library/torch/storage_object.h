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

// All of a storage as a vector. Without `dtype`, torch.tensor reads a typed storage as the default
// float dtype, and an untyped one as int64.
Tensor tensor_on_storage(const Value& storage, std::optional<Dtype> dtype);

// The bytes of the tensor's whole storage, copied once for each deepcopy, so that aliases within
// one stay aliases.
Tensor copy_storage_once(const Tensor& tensor, const Value& memo);

// A storage's repr has a line for each element. While this lives, all storages together get only
// so many such lines, and one that does not fit shows its ends or nothing.
class BriefStorages {
 public:
  explicit BriefStorages(int64_t lines);
  ~BriefStorages();
  BriefStorages(const BriefStorages&) = delete;
  BriefStorages& operator=(const BriefStorages&) = delete;

 private:
  std::optional<int64_t> outer_lines_;
};

// The storage that is given to set_.
struct StorageArgument {
  // Refuses a typed storage whose dtype is not the tensor's.
  Storage& for_tensor(const Tensor& tensor) const;

  const Value& value;
};

template <>
struct Parameter<StorageArgument> {
  static constexpr std::string_view kExpected = "a storage";
  static bool accepts(const Value& value) { return find_storage(value) != nullptr; }
  static StorageArgument from(Argument arg) { return {arg[0]}; }
};

}  // namespace tsh::interp

#pragma once

#include <functional>

#include "runtime/core/tensor.h"
#include "runtime/io/output.h"
#include "runtime/io/pickle_writer.h"

namespace tsh::io {

// Writes PyTorch's zip format. The caller pickles one object, and hands over its tensors and
// storages as it meets them. Each storage is kept whole and once.
class TorchWriter : public pickle::Writer {
 public:
  // `write_attributes`, if there is one, pickles the tensor's __dict__. A subclass needs one.
  void tensor(const Tensor& tensor, const std::function<void()>& write_attributes,
              std::string_view module = "torch", std::string_view tensor_class = "Tensor");
  void storage(Storage& storage, std::optional<Dtype> dtype);  // Untyped, without a dtype.
  // One of a dtype that we lack, as its file described it.
  void foreign_storage(Storage& storage, std::string_view module, std::string_view storage_class,
                       int64_t count);
  void size(IntSpan sizes);
  void layout(std::string_view name);

  void save(const std::string& path) &&;
  void save(const std::string& name, const Sink& sink) &&;  // The name is for showing progress.

 private:
  void plain_tensor(const Tensor& tensor, bool requires_grad);
  void reference(Storage& storage, Dtype elements, std::string_view module,
                 std::string_view storage_class, int64_t count);
  // A function that makes the tensor, and the tuple to call it with.
  void rebuilder(const Tensor& tensor);
  void rebuilder_arguments(const Tensor& tensor, bool requires_grad);

  struct Record {
    Ref<Storage> storage;
    Dtype dtype;
  };
  std::vector<Record> records_;
  std::unordered_map<const Storage*, size_t> keys_;
};

}  // namespace tsh::io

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
  // `write_attributes`, if there is one, pickles the tensor's __dict__.
  void tensor(const Tensor& tensor, const std::function<void()>& write_attributes);
  void storage(Storage& storage, std::optional<Dtype> dtype);  // Untyped, without a dtype.
  void size(IntSpan sizes);
  void layout(std::string_view name);

  void save(const std::string& path) &&;
  void save(const std::string& name, const Sink& sink) &&;  // The name is for showing progress.

 private:
  void plain_tensor(const Tensor& tensor, bool requires_grad);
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

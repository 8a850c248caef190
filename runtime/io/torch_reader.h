// What torch.save writes: a pickle in which each storage is a reference to bytes that lie beside
// it, and each tensor a call that would rebuild it on one. Since PyTorch 1.6 the parts are records
// of a zip archive; before that, they follow each other in the file.

#pragma once

#include <unordered_map>

#include "runtime/core/tensor.h"
#include "runtime/io/pickle.h"
#include "runtime/io/stored.h"

namespace tsh::io {

// Errors do not name the file.
class TorchReader {
 public:
  struct StorageRecord {
    std::string key;
    const StoredDtype* dtype;  // uint8 for an untyped storage.
    std::string location;  // The device that it was saved from, as "cuda:0". Empty for an array.
    Extent bytes;
    bool is_big_endian = false;
    Ref<Storage> loaded;
  };
  // Given a storage's location, the device to load it on.
  using Placement = std::function<Device(const std::string& location)>;

  // Reads the pickle, and checks each storage against the file. Reads no data.
  explicit TorchReader(Input input);
  TorchReader(const TorchReader&) = delete;
  TorchReader& operator=(const TorchReader&) = delete;

  Catalog catalog() const;  // torch_catalog.cpp
  const pickle::Node& root() const { return *root_; }
  pickle::Budget budget() const { return pickle::Budget(pickle_bytes_); }
  std::span<const StorageRecord> storages() const { return storages_; }

  // Each gives nothing if the node is something else.
  std::optional<size_t> storage_in(const pickle::Node& node) const;
  std::optional<StoredTensor> tensor_in(const pickle::Node& node) const;  // torch_rebuild.cpp

  // In torch_load.cpp. A storage is read once, so the tensors that shared it in the file still do.
  Storage& load_storage(size_t position, const Placement& placement);
  Tensor load(const StoredTensor& stored, const Placement& placement);  // It must be loadable.

 private:
  void read_zip();
  void read_legacy();
  void list_storages();
  void list_arrays();
  void start_loading(const std::string& location, Device device);

  std::shared_ptr<Input> input_;
  Format format_;
  std::deque<pickle::Node> nodes_;
  int64_t pickle_bytes_ = 0;
  const pickle::Node* root_ = nullptr;
  std::vector<StorageRecord> storages_;
  std::optional<Progress> progress_;  // From the first storage whose data is read.
  std::unordered_map<const pickle::Node*, size_t> positions_;
  std::unordered_map<std::string_view, size_t> positions_by_key_;
  std::unordered_map<const pickle::Node*, StoredTensor> arrays_;
};

}  // namespace tsh::io

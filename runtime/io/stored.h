// Tensors as a file's header describes them, before any data is read.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/core/signs.h"
#include "runtime/geometry/layout.h"
#include "runtime/io/extent.h"
#include "runtime/io/format.h"

namespace tsh::io {

// Files hold more dtypes than we have. Each name is empty where that format lacks the dtype.
struct StoredDtype {
  std::string_view name;  // PyTorch's.
  std::string_view safetensors;
  std::string_view storage_class;  // In a PyTorch pickle. Newer dtypes use untyped storages.
  std::string_view numpy;
  int bits;
  std::optional<Dtype> computable;

  int64_t element_size() const { return (bits + 7) / 8; }
  // Whether each element has bytes of its own, and we know how many.
  bool is_addressable() const { return bits % 8 == 0 && name != "unknown"; }
  // The bytes that a change of byte order reverses together.
  int64_t word_size() const { return element_size() / (name.starts_with("complex") ? 2 : 1); }
};

// Null if no dtype has that name in that column.
const StoredDtype* find_stored_dtype(std::string_view StoredDtype::* column, std::string_view name);
const StoredDtype& stored_dtype(Dtype dtype);
const StoredDtype& unknown_dtype();

struct StoredTensor {
  const StoredDtype* dtype = nullptr;
  Layout layout;                  // It fits the storage. Only the sizes, for a sparse tensor.
  std::optional<size_t> storage;  // Among its file's. A meta or sparse tensor has none.
  bool requires_grad = false;
  bool is_parameter = false;
  bool is_array = false;  // NumPy's, inside a pickle.
  Signs signs;
  std::string unknown_name;  // What the file calls the dtype, if that is unknown_dtype().

  std::string_view kind = "strided";  // Or "sparse_coo", "sparse_csr" and so on.
  std::vector<StoredTensor> parts;    // A sparse tensor's indices, and last its values.
  bool is_coalesced = false;

  std::string_view dtype_name() const { return unknown_name.empty() ? dtype->name : unknown_name; }
  bool is_sparse() const { return !parts.empty(); }
  // Whether it can become a Tensor.
  bool is_loadable() const { return dtype->computable && (!is_sparse() || kind == "sparse_coo"); }
};

// All that the headers of a checkpoint tell.
struct Catalog {
  struct Storage {
    Extent bytes;
    bool is_big_endian = false;
    size_t file = 0;
  };
  struct Entry {
    std::string name;
    StoredTensor tensor;
  };
  struct File {
    std::string path;
    int64_t nbytes;
    Format format;
  };

  Format format;
  std::vector<File> files;  // More than one for shards.
  std::vector<Storage> storages;
  std::vector<Entry> entries;
  std::optional<std::map<std::string, std::string>> metadata;
  std::vector<std::string> unknown_classes;
  std::vector<std::string> unlisted;     // Tensors that a shard has and its index lacks.
  std::vector<std::string> passed_over;  // A folder's other checkpoints.
  bool is_flat = true;                   // A dict of str to tensor, and nothing else.
};

}  // namespace tsh::io

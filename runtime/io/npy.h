// NumPy's files: .npy, which is a header and one array, and .npz, which is a zip archive of those.

#pragma once

#include "runtime/io/sharing.h"
#include "runtime/io/stored.h"

namespace tsh::io {

// Errors name the file, and are ValueErrors.
class NpyReader {
 public:
  explicit NpyReader(Input input);

  // One storage for each entry, in the file's order. Only an archive has any that are not loadable.
  const Catalog& catalog() const { return catalog_; }
  void require_memory_for_all() const;
  Tensor load(size_t entry, Device device) const;  // Anew at each call.

 private:
  void add_array(std::string name, const Extent& file);
  void add_archive();

  std::shared_ptr<Input> input_;
  Catalog catalog_;
};

// In Fortran order if that is how a tensor lies, and else in C order.
void save_npy(const Tensor& tensor, const std::string& path);
void save_npz(std::span<const NamedTensor> tensors, const std::string& path);

}  // namespace tsh::io

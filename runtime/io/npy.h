// NumPy's .npy format: a magic string, a version, a Python dict as text, and then one array.

#pragma once

#include "runtime/core/tensor.h"
#include "runtime/io/stored.h"

namespace tsh::io {

// Errors name the file, and are ValueErrors.
class NpyReader {
 public:
  explicit NpyReader(Input input);

  const Catalog& catalog() const { return catalog_; }
  Tensor load(Device device) &&;  // Fortran order becomes strides.

 private:
  void read_header();

  Input input_;
  Catalog catalog_;
  int64_t data_start_ = 0;
  bool is_big_endian_ = false;
};

// In Fortran order if that is how the tensor lies, and else in C order.
void save_npy(const Tensor& tensor, const std::string& path);

}  // namespace tsh::io

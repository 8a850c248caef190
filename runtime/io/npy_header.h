// The start of NumPy's .npy format: a magic string, a version, and a Python dict as text.

#pragma once

#include "runtime/core/tensor.h"
#include "runtime/io/stored.h"

namespace tsh::io {

struct NpyHeader {
  StoredTensor array;  // Fortran order has become strides.
  Catalog::Storage data;
};

// Checks the header against the size of `file`. Errors do not name the file.
NpyHeader read_npy_header(const Extent& file);
std::string format_npy_header(const StoredDtype& dtype, IntSpan sizes, bool is_fortran);

Layout fortran_layout(IntSpan sizes);
bool is_fortran_only(const Layout& layout);  // And not in C order too.
// The tensor itself if it is in either order, and else a copy in C order.
Tensor in_npy_order(const Tensor& tensor);

}  // namespace tsh::io

// NumPy's dtypes, scalars and arrays of bools and numbers, as they are pickled.

#pragma once

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"
#include "runtime/io/pickle_writer.h"
#include "runtime/io/stored.h"

namespace tsh::io {

struct NumpyScalar {
  Element element;
  // Of the function `scalar`, which NumPy 2 moved.
  std::string_view module = "numpy._core.multiarray";
};

struct NumpyArray {
  StoredTensor array;
  bool is_big_endian;
  std::string bytes;
};

// Each gives nothing for any other node.
std::optional<Dtype> numpy_dtype_in(const pickle::Node& node);
std::optional<NumpyScalar> numpy_scalar_in(const pickle::Node& node);
std::optional<NumpyArray> numpy_array_in(const pickle::Node& node, pickle::Budget& budget);

void write_numpy_dtype(pickle::Writer& writer, Dtype dtype);
void write_numpy_scalar(pickle::Writer& writer, const NumpyScalar& scalar);
void write_numpy_array(pickle::Writer& writer, const Tensor& values);  // On the CPU.

}  // namespace tsh::io

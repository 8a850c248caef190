// NumPy's bools and numbers, as they are pickled: scalar(dtype(code), bytes).

#pragma once

#include "runtime/core/scalar.h"
#include "runtime/io/pickle_writer.h"
#include "runtime/io/stored.h"

namespace tsh::io {

struct NumpyScalar {
  Element element;
  std::string_view module =
      "numpy._core.multiarray";  // Of the function `scalar`, which NumPy 2 moved.
};

// Nothing for any other node.
std::optional<NumpyScalar> numpy_scalar_in(const pickle::Node& node);

void write_numpy_scalar(pickle::Writer& writer, const NumpyScalar& scalar);

}  // namespace tsh::io

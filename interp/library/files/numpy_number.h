// A NumPy bool, integer or float out of a checkpoint. It keeps its dtype, to be saved as it came.

#pragma once

#include "interp/values/type.h"
#include "runtime/io/numpy_scalar.h"

namespace tsh::interp {

struct NumpyNumber final : Object {
  explicit NumpyNumber(io::NumpyScalar stored) : scalar(stored) {}
  const Type& type() const override;

  const io::NumpyScalar scalar;
};

}  // namespace tsh::interp

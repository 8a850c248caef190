#pragma once

// NumPy's scalars, such as np.float32(1.5). They compute as arrays without dimensions do.

#include <optional>
#include <string>
#include <vector>

#include "interp/values/type.h"
#include "runtime/io/pickled_numpy.h"

namespace tsh::interp::numpy {

struct ArrayScalar final : Object {
  explicit ArrayScalar(io::NumpyScalar given) : stored(given) {}
  const Type& type() const override;

  const io::NumpyScalar stored;
};

Value make_scalar(Element element);

const Type& scalar_type(Dtype dtype);
std::optional<Dtype> dtype_of_scalars(const Type& type);
// np.generic, np.number, np.integer and np.floating, for isinstance.
std::vector<const Type*> scalar_families();

}  // namespace tsh::interp::numpy

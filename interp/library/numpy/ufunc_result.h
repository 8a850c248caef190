#pragma once

// Where the values that a ufunc computed go: into a new array with NumPy's strides, or into out=.

#include <vector>

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

inline constexpr ErrorClass kUFuncTypeError = {"UFuncTypeError", &kTypeError};

struct Computed {
  Tensor values;
  Dtype dtype;
  std::vector<Ref<Array>> inputs;
  Dtype input_dtype = dtype;  // What the inputs were converted to.
  bool is_elementwise = true;
};

Value fresh_result(const Computed& result);
Value store_result(const Computed& result, const Value& out);
// One or the other, by a ufunc's out=: None, an array, or a tuple that holds either.
Value deliver_result(const Computed& result, const Value& out);

}  // namespace tsh::interp::numpy

#pragma once

// From any value that NumPy takes for an array to an array.

#include <optional>

#include "interp/library/numpy/array.h"

namespace tsh::interp::numpy {

// np.asarray: the value itself if it is an array of that dtype, and a tensor's own memory.
Ref<Array> as_array(const Value& value, std::optional<Dtype> dtype = {});

// For a function that NumPy hands over to a tensor's own method, with results of another kind.
Ref<Array> as_array_unless_tensor(const Value& value);

// Whether as_array might take it. Any other value is left to its own class as an operand.
bool is_array_like(const Value& value);

// Nothing unless it is one of Python's own numbers, which take the dtype of what they meet.
std::optional<Scalar> python_number_in(const Value& value);
// For an argument that NumPy passes through int(), so that a float is truncated.
int64_t to_truncated_int(const Value& value);
// Of np.array(number).
Dtype default_dtype(Scalar number);

}  // namespace tsh::interp::numpy

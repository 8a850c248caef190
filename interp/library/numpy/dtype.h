#pragma once

// NumPy's dtypes, which are ours but for bfloat16 and the 8-bit floats, and its rules for mixing
// them.

#include <optional>

#include "interp/values/type.h"
#include "kernels/common/dtype.h"

namespace tsh::interp::numpy {

bool exists_in_numpy(Dtype dtype);
char kind_of(Dtype dtype);  // One of "buifc", from the lowest kind to the highest.

const Type& dtype_type();
Value dtype_object(Dtype dtype);
// From a dtype, a class such as np.float32 or int, or a name such as "f4".
Dtype to_dtype(const Value& value);
std::optional<Dtype> to_optional_dtype(const Value& value);

// The narrowest dtype that holds both.
Dtype promote(Dtype a, Dtype b);
// The same beside a Python number of the dtype `weak`, of which only the kind counts (NEP 50).
Dtype promote_with_number(Dtype strong, Dtype weak);
// NumPy's casting="same_kind".
bool can_store(Dtype from, Dtype to);

}  // namespace tsh::interp::numpy

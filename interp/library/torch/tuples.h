#pragma once

// PyTorch's subclasses of tuple.

#include <string_view>

#include "interp/values/type.h"
#include "kernels/common/strided_view.h"

namespace tsh::interp {

const Type& size_type();
Value make_size(IntSpan sizes);

// A torch.return_types.OPERATION.
Value make_values_and_indices(std::string_view operation, Value values, Value indices);

}  // namespace tsh::interp

#pragma once

// PyTorch's subclasses of tuple.

#include <array>
#include <string_view>

#include "interp/values/type.h"
#include "kernels/common/strided_view.h"

namespace tsh::interp {

const Type& size_type();
Value make_size(IntSpan sizes);

// A torch.return_types.OPERATION. Each operation must always give the same field names.
using FieldNames = std::array<std::string_view, 2>;
Value make_named_pair(std::string_view operation, FieldNames fields, Value first, Value second);

}  // namespace tsh::interp

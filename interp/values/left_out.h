#pragma once

// The attributes that Python's and PyTorch's classes have and ours lack, so that a missing feature
// can be told from a mistake. Those of modules and tensors are listed where they are defined.

#include <string>
#include <string_view>

#include "interp/values/type.h"

namespace tsh::interp {

// `names` are separated by spaces, and each may begin or end with the wildcard `*`.
bool is_among(std::string_view name, std::string_view names);

// For an attribute that `type` lacks here: empty unless the real class has it.
std::string why_left_out_of_class(const Type& type, std::string_view name);

}  // namespace tsh::interp

#pragma once

#include <span>

#include "interp/values/native.h"

namespace tsh::interp {

std::span<const NativeDefinition> str_methods();

}  // namespace tsh::interp

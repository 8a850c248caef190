#pragma once

// The built-in classes that change how an attribute is looked up.

#include "interp/values/type.h"

namespace tsh::interp {

const Type& property_type();
const Type& static_method_type();
const Type& class_method_type();
const Type& super_type();

}  // namespace tsh::interp

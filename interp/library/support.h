#pragma once

#include "interp/eval/interpreter.h"
#include "interp/values/module.h"

namespace tsh::interp {

// The module _tensorsh: what the files in modules/ cannot do in the language itself.
Ref<Module> make_support_module(Interpreter& interpreter);

}  // namespace tsh::interp

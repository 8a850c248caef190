#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interp/eval/interpreter.h"

namespace tsh::interp {

bool is_name_byte(char byte);

// What could replace the name that `code` ends in, sorted: a variable or builtin, an attribute
// after a dot, or "keyword=" inside a call. Runs no call and no subscript to find out; what follows
// one is taken to be a tensor.
std::vector<std::string> complete_code(std::string_view code, const Interpreter& interpreter,
                                       Environment& environment);

}  // namespace tsh::interp

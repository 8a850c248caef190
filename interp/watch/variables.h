#pragma once

// The program's variables as values, so that the explorer can name and search them. A tensor
// becomes its shadow, a container one of ours, and any other object a placeholder with its
// attributes.

#include <vector>

#include "interp/eval/interpreter.h"
#include "interp/watch/replay.h"

namespace tsh::interp::watch {

// Makes them the interpreter's only globals. Returns the record's arguments.
std::vector<Value> load_variables(const Record& record, Replay& replay, Interpreter& interpreter);
void clear_variables(Interpreter& interpreter);

}  // namespace tsh::interp::watch

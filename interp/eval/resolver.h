#pragma once

#include <vector>

#include "interp/eval/globals.h"
#include "interp/syntax/ast.h"

namespace tsh::interp {

// Sets the tree's "resolved" members by Python's rules of scope. Gives new global names their slots
// and appends the literals' values to `constants`. Inner frames get the module of the program's own
// layout. Throws ParseError.
void resolve(ast::Program& program, Globals& globals, std::vector<Value>& constants);

}  // namespace tsh::interp

#pragma once

#include "interp/shell/session.h"

namespace tsh::interp {

// Runs `script`, which may be empty, and then whatever is typed. Returns the exit status.
int run_repl(Session& session, const Script& script);

}  // namespace tsh::interp

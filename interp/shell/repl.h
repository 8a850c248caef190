#pragma once

#include "interp/shell/session.h"

namespace tsh::interp {

// Runs `script`, unless it is null, and then whatever is typed. Returns the exit status.
int run_repl(Session& session, const Source* script);

}  // namespace tsh::interp

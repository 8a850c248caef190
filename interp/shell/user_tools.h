#pragma once

// The programs that the user has chosen in $EDITOR and $PAGER.

#include <string>
#include <string_view>

#include "interp/shell/options.h"

namespace tsh::interp {

// The text as the user saved it. Throws if the editor fails.
std::string edit_text(std::string_view text);

// As write_output, but through the pager if a user is there and the text would scroll away.
void write_paged(std::string_view text, const Options& options);

std::string shell_quoted(const std::string& word);

}  // namespace tsh::interp

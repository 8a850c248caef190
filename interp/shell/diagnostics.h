#pragma once

// The text of errors and warnings. Each result is whole lines, safe to send to a terminal.

#include <span>
#include <string>
#include <string_view>

#include "interp/explore/explorer.h"
#include "interp/syntax/source.h"

namespace tsh::interp {

// `trace` is where the error was raised, then each call that it passed through, innermost first.
std::string render_error(std::string_view error_class, std::string_view message,
                         std::span<const SourceRange> trace, Terminal terminal);

std::string render_warning(std::string_view tag, std::string_view message,
                           std::span<const SourceRange> trace, Terminal terminal);

std::string render_note(std::string_view message, SourceRange site, Terminal terminal);

// For what goes wrong outside any script, such as a bad flag or a missing file.
std::string render_general_error(std::string_view message, Terminal terminal);

}  // namespace tsh::interp

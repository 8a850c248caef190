#pragma once

#include <memory>
#include <string_view>

#include "interp/syntax/source.h"

namespace tsh::interp {

namespace ast {
struct Program;
}

// Throws ParseError.
std::unique_ptr<ast::Program> parse(const Source& source);

// Whether the lines typed so far, joined by "\n", are unfinished: a bracket or a triple quote is
// open, the last line ends in a backslash, or no blank line has yet ended a compound statement.
// Text with any other error is finished, so that running it reports the error.
bool needs_more_input(std::string_view text);

}  // namespace tsh::interp

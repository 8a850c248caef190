#pragma once

// Makes readline edit a block of several lines as one entry: Enter continues and indents it, the
// keys for moving and deleting work by line, and each later line is shown after a prompt of its
// own.

#include <functional>
#include <string_view>

namespace tsh::interp {

inline constexpr std::string_view kLaterPrompt = "... ";

// Call once readline is initialised. It keeps the user's own key bindings.
void enable_block_editing();

// Call before each entry. Enter continues the entry for as long as `is_unfinished` says so.
void start_block(std::function<bool(std::string_view)> is_unfinished);

// Indents, and returns true, if the cursor's line is blank up to the cursor.
bool try_indent();

}  // namespace tsh::interp

#pragma once

// What was entered at earlier prompts. The file is a transcript, so a block stays one entry, and
// entries are appended one by one, so several REPLs can share it.

#include <string>
#include <string_view>
#include <vector>

namespace tsh::interp {

inline constexpr int kHistoryLength = 1000;

// The entries come oldest first. Both functions throw if the file cannot be used.
std::vector<std::string> load_history();
void append_to_history(std::string_view entry);

}  // namespace tsh::interp

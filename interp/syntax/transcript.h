#pragma once

#include <string>
#include <string_view>

namespace tsh::interp {

// Whether the first line of code starts with a `>>>` or `In [n]:` prompt.
bool is_transcript(std::string_view text);

// The code in a transcript: prompts are dropped and output lines emptied, so every line keeps its
// number. Lines end in "\n".
std::string code_of_transcript(std::string_view text);

}  // namespace tsh::interp

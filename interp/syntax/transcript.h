#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tsh::interp {

// Whether the first line of code, after any banner, starts with a `>>>` or `In [n]:` prompt.
bool is_transcript(std::string_view text);

// The code in a transcript: prompts are dropped and output lines emptied, so every line keeps its
// number. Lines end in "\n".
std::string code_of_transcript(std::string_view text);

// `rest` is such code, from the end of a statement on. If the transcript showed a traceback for
// that statement's entry, gives the length of the rest of the entry.
std::optional<size_t> distance_to_traceback(std::string_view rest);

}  // namespace tsh::interp

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/source.h"

namespace tsh::interp {

// The code in a transcript or in Markdown. Prompts are dropped, and output, prose and fences are
// emptied, so every line keeps its number.
struct PastedCode {
  std::string text;
  bool had_prompts = false;
  std::vector<Skipped> skipped;  // Their ranges are offsets into `text`.
};

// Nothing for a plain script: one without fences, whose first line of code has no prompt.
std::optional<PastedCode> extract_pasted_code(std::string_view text);

// `rest` is PastedCode::text from the end of a statement on. If the transcript showed a traceback
// for the entry that holds the statement, returns the number of bytes left in that entry.
std::optional<size_t> distance_to_traceback(std::string_view rest);

}  // namespace tsh::interp

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/site.h"

namespace tsh::interp {

// Offsets into all the text that the process has read, so a range alone identifies its file.
using SourceRange = Site;

// Pasted text that is not run, though it is or may be code.
struct Skipped {
  SourceRange range;
  std::string_view reason;  // A constant, laid out like an Error's message.
};

// A script, a notebook's cell, or one entry at the prompt.
struct Source {
  std::string name;
  std::string text;  // Valid UTF-8 with "\n" line ends.
  int first_line;    // Entries at the prompt continue one numbering.
  uint32_t offset;   // The SourceRange offset of text[0].
  bool was_transcript = false;
  std::vector<Skipped> skipped;
};

struct Location {
  const Source* source;  // Null for the empty range at offset 0, which means "no location".
  int line;
  int column;                  // From 1, in code points.
  std::string_view line_text;  // Without its line end.
  size_t byte_in_line;
};

// Drops a byte-order mark, makes every line end "\n" and reduces pasted text to its code. Text
// that is not UTF-8 is left for the lexer to report.
std::string normalize_source(std::string_view text);

// Keeps the normalised text until the process ends, as functions and provenance records point into
// it.
const Source& add_source(std::string name, std::string_view text, int first_line = 1);

// The same for a file that another interpreter runs: its text is taken as it is.
const Source& add_verbatim_source(std::string name, std::string text);

// The empty range at a byte of a line, or as near to it as the source has one.
SourceRange point_in(const Source& source, int line, int byte_in_line);

Location locate(SourceRange range);
std::string_view text_of(SourceRange range);

}  // namespace tsh::interp

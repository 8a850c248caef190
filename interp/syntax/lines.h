#pragma once

// Reading pasted text line by line, before it is known which lines are code.

#include <span>
#include <string_view>
#include <vector>

namespace tsh::interp {

using Lines = std::span<const std::string_view>;

// Splits at "\n". A text that ends in "\n" has an empty last line.
std::vector<std::string_view> lines_of(std::string_view text);

std::string_view skip_any(std::string_view text, std::string_view characters);
inline std::string_view unindented(std::string_view line) { return skip_any(line, " \t"); }
inline size_t indent_of(std::string_view line) { return line.size() - unindented(line).size(); }
// Removes at most `width` characters of indentation.
std::string_view without_margin(std::string_view line, size_t width);

bool is_blank_or_comment(std::string_view line);
// The ASCII letters, digits and underscores that follow the indentation.
std::string_view first_word(std::string_view line);
// Judged by the first word. The former is true of `elif`, `else`, `except` and `finally`; the
// latter of those and of every other keyword that opens a block.
bool continues_compound_statement(std::string_view line);
bool begins_block(std::string_view line);

// Tracks open brackets, open strings and trailing backslashes from line to line.
class OpenDelimiters {
 public:
  void read(std::string_view line);

  bool any() const { return brackets_ > 0 || in_string() || last_ == '\\'; }
  bool in_string() const { return !quote_.empty(); }
  bool ends_in_colon() const { return !any() && last_ == ':'; }

 private:
  // These return the number of bytes consumed.
  size_t read_code(std::string_view rest);
  size_t read_string(std::string_view rest);

  int brackets_ = 0;
  std::string_view quote_;
  char last_ = '\0';  // The last character of the latest line, ignoring blanks and comments.
};

}  // namespace tsh::interp

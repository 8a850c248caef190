#pragma once

// Reading pasted text line by line, before it is known which lines are code.

#include <span>
#include <string_view>
#include <vector>

namespace tsh::interp {

using Lines = std::span<const std::string_view>;

// Without their ends. A text that ends in "\n" has an empty last line.
std::vector<std::string_view> lines_of(std::string_view text);

std::string_view skip_any(std::string_view text, std::string_view characters);
inline std::string_view unindented(std::string_view line) { return skip_any(line, " \t"); }
inline size_t indent_of(std::string_view line) { return line.size() - unindented(line).size(); }
// Removes at most `width` characters of indentation.
std::string_view without_margin(std::string_view line, size_t width);

bool is_blank_or_comment(std::string_view line);
// The ASCII letters, digits and underscores that follow the indentation.
std::string_view first_word(std::string_view line);
// By the first word: `else` and its like, and any that begins a block, those included.
bool continues_compound_statement(std::string_view line);
bool begins_block(std::string_view line);

// Follows brackets, quotes and backslashes from line to line.
class OpenDelimiters {
 public:
  void read(std::string_view line);

  bool any() const { return brackets_ > 0 || in_string() || last_ == '\\'; }
  bool in_string() const { return !quote_.empty(); }
  bool ends_in_colon() const { return !any() && last_ == ':'; }

 private:
  // These return how many bytes they have dealt with.
  size_t read_code(std::string_view rest);
  size_t read_string(std::string_view rest);

  int brackets_ = 0;
  std::string_view quote_;
  char last_ = '\0';  // Of the latest line's code, without blanks and comment.
};

}  // namespace tsh::interp

#include "interp/syntax/lines.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace tsh::interp {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t begin = 0; begin <= text.size(); begin += lines.back().size() + 1) {
    lines.push_back(text.substr(begin, text.find('\n', begin) - begin));
  }
  return lines;
}

std::string_view skip_any(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view without_margin(std::string_view line, size_t width) {
  return line.substr(std::min(indent_of(line), width));
}

bool is_blank_or_comment(std::string_view line) {
  line = unindented(line);
  return line.empty() || line.front() == '#';
}

std::string_view first_word(std::string_view line) {
  line = unindented(line);
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return {line.begin(), std::ranges::find_if_not(line, in_word)};
}

bool continues_compound_statement(std::string_view line) {
  constexpr auto kWords = std::to_array<std::string_view>({"elif", "else", "except", "finally"});
  return std::ranges::count(kWords, first_word(line)) > 0;
}

bool begins_block(std::string_view line) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"async", "class", "def", "for", "if", "try", "while", "with"});
  return line.find_first_of(":([") != std::string_view::npos &&
         (std::ranges::count(kWords, first_word(line)) > 0 || continues_compound_statement(line));
}

void OpenDelimiters::read(std::string_view line) {
  last_ = '\0';
  while (!line.empty() && (line.front() != '#' || in_string())) {
    const size_t length = in_string() ? read_string(line) : read_code(line);
    line.remove_prefix(std::min(length, line.size()));
  }
  if (quote_.size() == 1) quote_ = {};
}

size_t OpenDelimiters::read_code(std::string_view rest) {
  const char next = rest.front();
  if (next != ' ' && next != '\t') last_ = next;
  for (const std::string_view quote : {R"(""")", "'''", "\"", "'"}) {
    if (rest.starts_with(quote)) return (quote_ = quote).size();
  }
  if (next == '(' || next == '[' || next == '{') ++brackets_;
  if (next == ')' || next == ']' || next == '}') --brackets_;
  return 1;
}

size_t OpenDelimiters::read_string(std::string_view rest) {
  if (rest.starts_with(quote_)) return std::exchange(quote_, {}).size();
  return rest.front() == '\\' ? 2 : 1;
}

}  // namespace tsh::interp

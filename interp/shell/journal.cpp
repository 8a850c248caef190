#include "interp/shell/journal.h"

#include <fmt/core.h>

#include "interp/explore/text.h"
#include "interp/shell/completion.h"

namespace tsh::interp {
namespace {

bool mentions_last_value(std::string_view code) {
  for (size_t i = code.find('_'); i != std::string_view::npos; i = code.find('_', i + 1)) {
    const bool starts_name = i == 0 || !is_name_byte(code[i - 1]);
    const bool ends_name = i + 1 == code.size() || !is_name_byte(code[i + 1]);
    if (starts_name && ends_name) return true;
  }
  return false;
}

// Pasted code may be indented as a whole, and a statement's range starts after the indent.
std::string unindented(SourceRange statement) {
  const std::string_view first_line = locate(statement).line_text;
  const std::string_view indent = first_line.substr(0, first_line.find_first_not_of(" \t"));
  std::string text;
  for (const std::string_view line : split_lines(text_of(statement))) {
    text.append(line.substr(line.starts_with(indent) ? indent.size() : 0)) += '\n';
  }
  return text;
}

}  // namespace

void Journal::record(SourceRange statement, bool sets_last_value) {
  if (last_value_ && mentions_last_value(text_of(statement))) {
    entries_[*last_value_].value_is_read = true;
  }
  if (sets_last_value) last_value_ = entries_.size();
  entries_.push_back({statement});
}

std::string Journal::script() const {
  std::string text;
  for (const auto& [statement, value_is_read] : entries_) {
    text += value_is_read ? fmt::format("_ = {}_\n", unindented(statement)) : unindented(statement);
  }
  return text;
}

}  // namespace tsh::interp

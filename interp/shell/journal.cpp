#include "interp/shell/journal.h"

#include <fmt/core.h>

#include <cctype>

#include "interp/explore/text.h"
#include "interp/shell/completion.h"
#include "interp/syntax/lexer.h"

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
std::string dedented_text(SourceRange statement) {
  const std::string_view first_line = locate(statement).line_text;
  const std::string_view indent = first_line.substr(0, first_line.find_first_not_of(" \t"));
  std::string text;
  for (const std::string_view line : split_lines(text_of(statement))) {
    text.append(line.substr(line.starts_with(indent) ? indent.size() : 0)) += '\n';
  }
  return text;
}

// Whether a failed statement may have had an effect first. Without a call, a keyword or several
// targets, its only effect is its last step.
bool may_act_before_failing(SourceRange statement) {
  const std::string code = dedented_text(statement);
  const Tokens tokens = tokenize(code, 0);
  int assignments = 0;
  bool has_comma = false;
  for (const Token& token : tokens.list) {
    if (token.kind != TokenKind::kKeywordOrOp) continue;
    const bool is_keyword = std::islower(static_cast<unsigned char>(token.text.front())) != 0;
    if (is_keyword || token.text == "(") return true;
    has_comma = has_comma || token.text == ",";
    if (token.text == "=" && (++assignments > 1 || has_comma)) return true;
  }
  return false;
}

}  // namespace

void Journal::record(SourceRange statement, bool sets_last_value) {
  if (last_value_ && mentions_last_value(text_of(statement))) {
    entries_[*last_value_].value_is_read = true;
  }
  if (sets_last_value) last_value_ = entries_.size();
  entries_.push_back({statement});
}

void Journal::record_failure(SourceRange statement) {
  if (may_act_before_failing(statement)) partly_run_.push_back(statement);
}

std::string Journal::script() const {
  std::string text;
  for (const auto& [statement, value_is_read] : entries_) {
    text += value_is_read ? fmt::format("_ = {}_\n", dedented_text(statement))
                          : dedented_text(statement);
  }
  return text;
}

}  // namespace tsh::interp

#include "interp/syntax/transcript.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace tsh::interp {
namespace {

// Stands in the code where the output was a traceback.
constexpr std::string_view kTracebackMark = "# Traceback";

bool is_banner(std::string_view line) {
  return std::ranges::any_of(
      std::array{"Python 3.", "IPython ", "Type \"help\"", "Type 'copyright'", "[GCC ", "[Clang "},
      [&](std::string_view start) { return line.starts_with(start); });
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view skip_any(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// A prompt is followed by a space or by nothing, which tells `...` from the `...,` in a tensor.
std::optional<std::string_view> after_prompt(std::string_view line, std::string_view prompt) {
  if (line == prompt) return "";
  if (!line.starts_with(prompt) || line[prompt.size()] != ' ') return std::nullopt;
  return line.substr(prompt.size() + 1);
}

std::optional<std::string_view> after_first_prompt(std::string_view line) {
  line = skip_any(line, " \t");
  if (line.starts_with("In [")) return after_prompt(skip_any(line.substr(4), "0123456789 "), "]:");
  // No line of code starts with `>>>`, so people may leave out the space.
  if (line.starts_with(">>>")) return line.substr(line.starts_with(">>> ") ? 4 : 3);
  return std::nullopt;
}

std::optional<std::string_view> after_continuation_prompt(std::string_view line) {
  line = skip_any(line, " \t");
  return after_prompt(line, line.starts_with("...:") ? "...:" : "...");
}

// Follows brackets and quotes from line to line. Documentation often gives no prompt to the later
// lines of a long call, and they must not be taken for output.
class OpenDelimiters {
 public:
  bool any() const { return brackets_ > 0 || !quote_.empty(); }

  void read(std::string_view line) {
    while (!line.empty() && (line.front() != '#' || !quote_.empty())) {
      const size_t length = quote_.empty() ? read_code(line) : read_string(line);
      line.remove_prefix(std::min(length, line.size()));
    }
    if (quote_.size() == 1) quote_ = {};
  }

 private:
  // These return how many bytes they have dealt with.
  size_t read_code(std::string_view rest) {
    for (const std::string_view quote : {R"(""")", "'''", "\"", "'"}) {
      if (rest.starts_with(quote)) return (quote_ = quote).size();
    }
    const char next = rest.front();
    if (next == '(' || next == '[' || next == '{') ++brackets_;
    if (next == ')' || next == ']' || next == '}') --brackets_;
    return 1;
  }

  size_t read_string(std::string_view rest) {
    if (rest.starts_with(quote_)) return std::exchange(quote_, {}).size();
    return rest.front() == '\\' ? 2 : 1;
  }

  int brackets_ = 0;
  std::string_view quote_;
};

}  // namespace

bool is_transcript(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = skip_any(take_line(text), " \t");
    if (!line.empty() && line.front() != '#' && !is_banner(line))
      return after_first_prompt(line).has_value();
  }
  return false;
}

std::string code_of_transcript(std::string_view text) {
  const bool ends_with_newline = text.ends_with('\n');
  std::string result;
  OpenDelimiters open;
  bool follows_code = false;  // Once output has begun, a `...` line is part of it.
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    std::optional<std::string_view> code = after_first_prompt(line);
    if (!code && follows_code) code = after_continuation_prompt(line);
    if (!code && open.any()) code = line;
    follows_code = code.has_value();
    if (code) {
      open.read(*code);
      result += *code;
    } else if (line.find("Traceback (most recent call last)") != std::string_view::npos) {
      result += kTracebackMark;
    }
    if (!text.empty() || ends_with_newline) result += '\n';
  }
  return result;
}

std::optional<size_t> distance_to_traceback(std::string_view rest) {
  const size_t entry_end = std::min(rest.find('\n'), rest.size());
  if (!skip_any(rest.substr(entry_end), " \t\n").starts_with(kTracebackMark)) return std::nullopt;
  return entry_end;
}

}  // namespace tsh::interp

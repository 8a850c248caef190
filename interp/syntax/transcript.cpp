#include "interp/syntax/transcript.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interp/syntax/lexer.h"
#include "interp/syntax/line_classifier.h"
#include "interp/syntax/lines.h"
#include "interp/syntax/markdown.h"

namespace tsh::interp {
namespace {

// Replaces a traceback in the extracted code, for distance_to_traceback to find.
constexpr std::string_view kTracebackMark = "# Traceback";

constexpr std::string_view kTakenForOutput =
    "skipped as output, though it may be code\nhelp: to run it, start its line with >>>";
constexpr std::string_view kInOtherLanguage =
    "skipped this block, as its fence names another language\nhelp: to run it, label it python";

// Web pages put a no-break space in `In [1]:`.
constexpr std::string_view kSpaces = " \xC2\xA0";
constexpr std::string_view kInCellNumber = "0123456789* \xC2\xA0";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_banner(std::string_view line) {
  return std::ranges::any_of(std::array{"$ ", "Python 3.", "IPython ", "Type \"help\"",
                                        "Tip: ", "Type 'copyright'", "[GCC ", "[Clang "},
                             [&](std::string_view start) { return line.starts_with(start); });
}

bool is_traceback(std::string_view line) {
  return contains(line, "Traceback (most recent call last)");
}

// Python's `KeyError: …` and `a.py:1: UserWarning: …`, and the first line of our own diagnostics.
bool is_diagnostic(std::string_view line) {
  const std::string_view head = line.substr(0, line.find_first_of("'\"(=#"));
  return !begins_block(line) &&
         std::ranges::any_of(
             std::array{"Error: ", "Exception: ", "Warning: ", ": error: ", ": warning["},
             [&](std::string_view mark) { return contains(head, mark); });
}

std::optional<std::string_view> after(std::string_view prompt, std::string_view line) {
  if (!line.starts_with(prompt)) return std::nullopt;
  line.remove_prefix(prompt.size());
  return line.substr(line.starts_with(' ') ? 1 : 0);
}

// `label` is "In" or "Out".
std::optional<std::string_view> after_cell_label(std::string_view label, std::string_view line) {
  line = unindented(line);
  if (!line.starts_with(label)) return std::nullopt;
  line = skip_any(line.substr(label.size()), kSpaces);
  if (!line.starts_with('[')) return std::nullopt;
  return after("]:", skip_any(line.substr(1), kInCellNumber));
}

// `>>` is also an operator and a way to decorate output, so the caller says whether it counts.
std::optional<std::string_view> after_first_prompt(std::string_view line, bool accepts_short) {
  if (const auto code = after_cell_label("In", line)) return code;
  if (const auto code = after(">>>", unindented(line))) return code;
  return accepts_short ? after(">>", unindented(line)) : std::nullopt;
}

// A space or nothing follows, which tells `...` from the `...,` in a tensor.
std::optional<std::string_view> after_continuation_prompt(std::string_view line) {
  line = unindented(line);
  const std::string_view prompt = line.substr(0, line.find(' '));
  return prompt == "..." || prompt == "...:" ? after(prompt, line) : std::nullopt;
}

// The first line that would be code in a script, or else an empty one.
std::string_view first_code_line(Lines lines) {
  const auto found = std::ranges::find_if(lines, [](std::string_view line) {
    return !is_blank_or_comment(line) && !is_banner(unindented(line)) &&
           !is_ipython_command(unindented(line));
  });
  return found != lines.end() ? *found : "";
}

bool is_decorator(std::string_view line) { return unindented(line).starts_with('@'); }

bool is_transcript(Lines lines) {
  return after_first_prompt(first_code_line(lines), true).has_value();
}

// Writes one line of code for each line that it reads, so that line numbers are preserved.
class Extractor {
 public:
  void read(const Section& section) {
    using Kind = Section::Kind;
    lines_ = section.lines;
    next_ = unclosed_until_ = 0;
    margin_ = section.margin;
    in_cell_ = section.kind == Kind::kUnlabelled;
    output_began_ = in_diagnostic_ = false;
    const std::string_view first = first_code_line(lines_);
    short_prompts_ = unindented(first).starts_with(">>") && !after_first_prompt(first, false) &&
                     section.kind != Kind::kProse;

    const bool is_script = section.kind == Kind::kPython || (in_cell_ && !has_code_);
    if (section.kind == Kind::kFence) {
      skip_until(lines_.size());
    } else if (is_transcript(lines_) || is_traceback(first)) {
      read_mixed_lines();
    } else if (section.kind == Kind::kOtherLanguage) {
      while (next_ + 1 < lines_.size() && unindented(lines_[next_]).empty()) skip_until(next_ + 1);
      skip_with_note(lines_.size(), kInOtherLanguage);
    } else if (is_script) {
      classifier_.start_cell();
      while (next_ < lines_.size()) keep(without_margin(lines_[next_], margin_));
    } else {
      read_mixed_lines();
    }
  }

  PastedCode finish() && {
    result_.text.pop_back();  // The last line has no end.
    return std::move(result_);
  }

 private:
  void read_mixed_lines() {
    while (next_ < lines_.size()) {
      if (const auto code = prompted_code(next_)) {
        read_entry(*code);
      } else if (is_blank_or_comment(lines_[next_])) {
        skip_until(next_ + 1);
      } else {
        read_unprompted();
      }
    }
  }

  std::optional<std::string_view> prompted_code(size_t i) const {
    return after_first_prompt(lines_[i], short_prompts_);
  }

  // A prompt's line, and those that complete its statement.
  void read_entry(std::string_view code) {
    const std::string_view line = lines_[next_];
    result_.had_prompts = true;
    margin_ = indent_of(line);
    output_began_ = in_diagnostic_ = false;
    in_cell_ = unindented(code).empty() && after_cell_label("In", line).has_value();
    if (in_cell_) classifier_.start_cell();

    // Documentation often gives no prompt to the later lines of a long call.
    OpenDelimiters open;
    for (std::optional<std::string_view> part = code; part;) {
      open.read(*part);
      keep(*part);
      if (next_ == lines_.size()) return;
      part = after_continuation_prompt(lines_[next_]);
      if (!part && open.any()) part = prompted_code(next_).value_or(lines_[next_]);
    }
    if (open.ends_in_colon()) read_unprompted_body(line.size() - code.size());
  }

  // The body is indented from the prompt, or from the column where the prompt's code began.
  void read_unprompted_body(size_t code_column) {
    const size_t end = end_of_body(next_, margin_);
    const bool is_aligned = next_ < end && indent_of(lines_[next_]) > code_column;
    while (next_ < end) keep(without_margin(lines_[next_], is_aligned ? code_column : margin_));
  }

  void read_unprompted() {
    const std::string_view line = lines_[next_];
    const size_t indent = indent_of(line);
    const size_t end = end_of_statement();
    if (is_traceback(line) || is_diagnostic(line)) {
      if (is_traceback(line)) result_.text += kTracebackMark;
      output_began_ = in_diagnostic_ = true;
      return skip_until(next_ + 1);
    }
    // Python indents the code that it quotes in a traceback or a warning.
    if (in_diagnostic_ && indent > margin_) return skip_until(next_ + 1);
    if (after_cell_label("Out", line) || is_banner(unindented(line))) {
      output_began_ = true;
      in_cell_ = false;
      return skip_until(end);
    }

    std::vector<std::string_view> parts;
    for (size_t i = next_; i < end; ++i) parts.push_back(without_margin(lines_[i], indent));
    parts.front() = after(">>", parts.front()).value_or(parts.front());
    std::string text;
    for (const std::string_view part : parts) text.append(text.empty() ? "" : "\n").append(part);

    using enum LineClassifier::Verdict;
    LineClassifier::Verdict verdict = classifier_.classify(text, in_cell_);
    if (verdict == kCode && output_began_ && indent > margin_) verdict = kAmbiguous;
    // Output without a line end leaves the next prompt in the middle of a line.
    if (verdict == kOutput && contains(line, ">>> ")) verdict = kAmbiguous;
    output_began_ = verdict != kCode;
    if (verdict == kOutput) return skip_until(end);
    if (verdict == kAmbiguous) return skip_with_note(end, kTakenForOutput);
    for (const std::string_view part : parts) keep(part);
  }

  size_t end_of_statement() {
    // Decorators belong to the definition that follows them.
    size_t header = next_;
    size_t end = end_of_logical_line(header);
    while (is_decorator(lines_[header]) && end < lines_.size() &&
           (is_decorator(lines_[end]) || begins_block(lines_[end]))) {
      header = end;
      end = end_of_logical_line(header);
    }
    return begins_block(lines_[header]) ? end_of_body(end, indent_of(lines_[header])) : end;
  }

  size_t end_of_body(size_t begin, size_t header_indent) {
    size_t end = begin;
    for (size_t i = begin; i < lines_.size() && !prompted_code(i);) {
      if (is_blank_or_comment(lines_[i])) {
        ++i;
      } else if (indent_of(lines_[i]) > header_indent || continues_compound_statement(lines_[i])) {
        i = end = end_of_logical_line(i);
      } else {
        break;
      }
    }
    return end;
  }

  // Output may open a bracket that it never closes. Its lines then count one by one.
  size_t end_of_logical_line(size_t begin) {
    if (begin < unclosed_until_) return begin + 1;
    OpenDelimiters open;
    size_t i = begin;
    do {
      open.read(lines_[i++]);
    } while (open.any() && i < lines_.size() && !prompted_code(i));
    if (!open.any()) return i;
    unclosed_until_ = i;
    return begin + 1;
  }

  void keep(std::string_view code) {
    classifier_.read_code(code);
    has_code_ = has_code_ || !is_blank_or_comment(code);
    result_.text.append(code) += '\n';
    ++next_;
  }

  void skip_until(size_t end) {
    result_.text.append(end - next_, '\n');
    next_ = end;
  }

  // The first line stays as a comment, for the note to show.
  void skip_with_note(size_t end, std::string_view reason) {
    const auto begin = static_cast<uint32_t>(result_.text.append("# ").size());
    result_.text += unindented(lines_[next_]);
    result_.skipped.push_back({{begin, static_cast<uint32_t>(result_.text.size())}, reason});
    skip_until(end);
  }

  PastedCode result_;
  LineClassifier classifier_;
  bool has_code_ = false;

  // Of the section that is being read.
  Lines lines_;
  size_t next_ = 0;
  size_t unclosed_until_ = 0;
  bool short_prompts_ = false;

  // Of the latest entry.
  size_t margin_ = 0;
  bool in_cell_ = false;  // The entry is a notebook cell, whose code has no prompts.
  bool output_began_ = false;
  bool in_diagnostic_ = false;
};

}  // namespace

std::optional<PastedCode> extract_pasted_code(std::string_view text) {
  const std::vector<std::string_view> lines = lines_of(text);
  std::vector<Section> sections = split_at_fences(lines);
  if (sections.empty()) {
    if (!is_transcript(lines)) return std::nullopt;
    sections.push_back({Section::Kind::kPython, lines});
  }
  Extractor extractor;
  for (const Section& section : sections) extractor.read(section);
  return std::move(extractor).finish();
}

std::optional<size_t> distance_to_traceback(std::string_view rest) {
  const size_t entry_end = std::min(rest.find('\n'), rest.size());
  if (!skip_any(rest.substr(entry_end), " \t\n").starts_with(kTracebackMark)) return std::nullopt;
  return entry_end;
}

}  // namespace tsh::interp

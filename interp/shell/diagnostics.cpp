#include "interp/shell/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "interp/explore/text.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

constexpr int kMinExcerptWidth = 16;
constexpr int kMaxExcerptWidth = 160;
constexpr int kIndent = 2;
constexpr size_t kMaxCallsShown = 12;

// A tab is as wide as the terminal likes, so the caret could not be placed under one.
std::string displayable(std::string_view text) {
  std::string spaced;
  for (const char byte : text) spaced.append(byte == '\t' ? 4 : 1, byte == '\t' ? ' ' : byte);
  return escape_controls(spaced);
}

// `text` if it fits, or else an ellipsis and its end.
std::string keep_end(std::string_view text, int width) {
  if (display_width(text) <= width) return std::string(text);
  size_t start = text.size();
  for (std::string_view head = text; display_width(text.substr(head.size())) < width;) {
    start = head.size();
    pop_back(head);
  }
  return std::string(kEllipsisMark).append(text.substr(start));
}

std::string position(const Location& location) {
  if (location.source == nullptr) return "tensorsh";
  return fmt::format("{}:{}:{}", escape_controls(location.source->name), location.line,
                     location.column);
}

// The source line, cut around the range if it is too long, and a caret under the range.
std::string excerpt(SourceRange range, const Location& location, Style style, Terminal terminal) {
  const std::string gutter = fmt::format("{:5} | ", location.line);
  const int room =
      std::clamp(terminal.width - display_width(gutter), kMinExcerptWidth, kMaxExcerptWidth);

  const std::string_view line = location.line_text;
  const std::string_view from_caret = line.substr(std::min(location.byte_in_line, line.size()));
  const std::string marked = displayable(from_caret.substr(0, range.end - range.begin));
  const std::string rest = displayable(from_caret);

  const int rest_room = std::clamp(display_width(rest), 1, room * 2 / 3);
  const std::string left =
      keep_end(displayable(line.substr(0, line.size() - from_caret.size())), room - rest_room);
  const std::string right = truncate_to_width(rest, room - display_width(left));

  const int tildes = std::max(std::min(display_width(marked), display_width(right)) - 1, 0);
  const std::string blank_gutter = fmt::format("{:>{}}", "| ", gutter.size());
  return fmt::format("{}{}{}\n{}{}{}\n", paint(gutter, Style::kDim, terminal.colour), left, right,
                     paint(blank_gutter, Style::kDim, terminal.colour),
                     std::string(display_width(left), ' '),
                     paint('^' + std::string(tildes, '~'), style, terminal.colour));
}

std::string render(std::string_view label, Style style, std::string_view message, SourceRange site,
                   Terminal terminal) {
  const Location location = locate(site);
  const std::string_view headline = message.substr(0, message.find('\n'));
  const std::string first_line = fmt::format(
      "{} {} {}", paint(position(location) + ':', Style::kBold, terminal.colour),
      paint(fmt::format("{}:", label), style, terminal.colour), escape_controls(headline));
  std::string text;
  for (const std::string& piece : wrap(first_line, terminal.width - kIndent))
    text.append(text.empty() ? 0 : kIndent, ' ').append(piece) += '\n';
  if (location.source != nullptr) text += excerpt(site, location, style, terminal);

  message.remove_prefix(std::min(headline.size() + 1, message.size()));
  for (const std::string_view line : split_lines(message)) {
    for (const std::string& piece : wrap(displayable(line), terminal.width - kIndent)) {
      text.append(piece.empty() ? 0 : kIndent, ' ').append(piece) += '\n';
    }
  }
  return text;
}

struct Call {
  SourceRange site;
  int count;
};

// Each site once, so that recursion through any number of functions stays short.
std::vector<Call> collapse(std::span<const SourceRange> sites) {
  std::vector<Call> calls;
  for (const SourceRange site : sites) {
    if (site == SourceRange{}) continue;
    const auto seen = std::ranges::find(calls, site, &Call::site);
    if (seen == calls.end()) {
      calls.push_back({site, 1});
    } else {
      ++seen->count;
    }
  }
  return calls;
}

std::string render_call(const Call& call, Terminal terminal) {
  const std::string lead = fmt::format(
      "  called {}from {}: ", call.count > 1 ? fmt::format("{} times ", call.count) : "",
      position(locate(call.site)));
  const std::string_view code = text_of(call.site);
  const int room =
      std::clamp(terminal.width - display_width(lead), kMinExcerptWidth, kMaxExcerptWidth);
  return paint(lead, Style::kDim, terminal.colour) +
         truncate_to_width(displayable(code.substr(0, code.find('\n'))), room) + '\n';
}

std::string render_calls(std::span<const SourceRange> sites, Terminal terminal) {
  const std::vector<Call> calls = collapse(sites);
  std::string text;
  for (size_t i = 0; i < calls.size(); ++i) {
    // The outermost call is always shown, as it says which statement failed.
    if (i < kMaxCallsShown || i + 1 == calls.size()) {
      text += render_call(calls[i], terminal);
    } else if (i == kMaxCallsShown) {
      text += fmt::format("  {} {} more\n", kEllipsisMark, calls.size() - 1 - kMaxCallsShown);
    }
  }
  return text;
}

}  // namespace

std::string render_error(std::string_view error_class, std::string_view message,
                         std::span<const SourceRange> trace, Terminal terminal) {
  const std::string named =
      fmt::format("{}{}{}", error_class, message.empty() ? "" : ": ", message);
  if (trace.empty()) return render_general_error(named, terminal);
  return render("error", Style::kRed, named, trace.front(), terminal) +
         render_calls(trace.subspan(1), terminal);
}

std::string render_warning(std::string_view tag, std::string_view message,
                           std::span<const SourceRange> trace, Terminal terminal) {
  return render(fmt::format("warning[{}]", tag), Style::kYellow, message, trace.front(), terminal) +
         render_calls(trace.subspan(1), terminal);
}

std::string render_note(std::string_view message, SourceRange site, Terminal terminal) {
  return render("note", Style::kCyan, message, site, terminal);
}

std::string render_general_error(std::string_view message, Terminal terminal) {
  return render("error", Style::kRed, message, {}, terminal);
}

}  // namespace tsh::interp

#include "interp/explore/report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "interp/explore/names.h"
#include "interp/syntax/source.h"
#include "runtime/base/utf8.h"
#include "runtime/core/sparse_parts.h"

namespace tsh::interp {
namespace {

// A last column narrower than this goes on lines of its own.
constexpr int kMinWrapWidth = 38;

constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr size_t kLongestUnbrokenTuple = 28;

// Whether the space at `at` lies inside something that reads as one: "96 B", "offset 3", "(2, 3)".
bool is_unbreakable(std::string_view text, size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + 1);
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  if (before.empty() || after.empty()) return false;
  if (is_digit(before.back()) && (after.starts_with('B') || after.substr(1).starts_with("iB")))
    return true;
  if (after.starts_with('#') || (before.ends_with("offset") && is_digit(after.front())))
    return true;
  const size_t open = text.find_last_of("()[]", at);
  const size_t close = text.find_first_of("()[]", at);
  if (close == std::string_view::npos) return false;
  if (close == at + 1 && (before.ends_with("sizes") || before.ends_with("strides"))) return true;
  return open != std::string_view::npos && (text[open] == '(' || text[open] == '[') &&
         close - open <= kLongestUnbrokenTuple;
}

std::vector<std::string> wrap_between_phrases(std::string_view text, int width) {
  std::string glued;
  for (size_t at = 0; at < text.size(); ++at)
    glued += text[at] == ' ' && is_unbreakable(text, at) ? kNoBreakSpace : text.substr(at, 1);
  std::vector<std::string> pieces = wrap(glued, width);
  for (std::string& piece : pieces) {
    for (size_t at = 0; (at = piece.find(kNoBreakSpace, at)) != std::string::npos;)
      piece.replace(at, kNoBreakSpace.size(), " ");
  }
  return pieces;
}

// Each row's last cell is left out, as it wraps.
std::vector<int> column_widths(std::span<const std::vector<std::string>> rows) {
  std::vector<int> widths;
  for (const auto& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size() - 1));
    for (size_t i = 0; i + 1 < cells.size(); ++i)
      widths[i] = std::max(widths[i], display_width(cells[i]));
  }
  return widths;
}

std::string all_but_last(std::span<const std::string> cells, std::span<const int> widths) {
  std::string text = "  ";
  for (size_t i = 0; i + 1 < cells.size(); ++i)
    text += cells[i] + std::string(widths[i] - display_width(cells[i]) + 2, ' ');
  return text;
}

// `text` if it fits, or else its start, an ellipsis, and up to `ending_bytes` of its end.
std::string cut_in_middle(const std::string& text, int width, int ending_bytes) {
  if (display_width(text) <= width) return text;
  size_t tail = text.size() - std::max(ending_bytes, 0);
  while (is_continuation(text[tail])) ++tail;
  const std::string ending = text.substr(tail);
  return truncate_to_width(text, width - display_width(ending)) + ending;
}

}  // namespace

void Report::add_hanging(std::string start, int indent, std::string_view text) {
  for (const std::string_view paragraph : split_lines(text)) {
    for (const std::string& piece :
         wrap_between_phrases(paragraph, std::max(terminal_.width - indent, 1))) {
      text_ += std::exchange(start, std::string(indent, ' ')) + piece + '\n';
    }
  }
}

void Report::heading(std::string_view text) {
  end_table();
  for (const std::string& piece : wrap_between_phrases(text, terminal_.width))
    text_ += painted(piece, Style::kBold) + '\n';
}

void Report::line(std::string_view text) {
  end_table();
  for (const std::string& piece : wrap_between_phrases(text, terminal_.width))
    text_ += piece + '\n';
}

void Report::help(std::string_view text, std::span<const std::string> statements) {
  end_table();
  const int indent = display_width(kHelpLabel);
  add_hanging(std::string(kHelpLabel), indent, text);
  for (const std::string& statement : statements)
    text_ += std::string(indent + 2, ' ') + statement + '\n';
}

void Report::fields(std::span<const std::string> all) {
  std::string pending;
  for (const std::string& field : all) {
    if (!pending.empty() && display_width(pending) + 2 + display_width(field) > terminal_.width) {
      line(std::exchange(pending, ""));
    }
    pending += pending.empty() ? field : "  " + field;
  }
  line(pending);
}

void Report::row(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

void Report::unwrapped_table(std::span<const std::vector<std::string>> rows) {
  end_table();
  const std::vector<int> widths = column_widths(rows);
  for (const auto& cells : rows) {
    const std::string row = all_but_last(cells, widths) + cells.back();
    text_ += (&cells == rows.data() ? painted(row, Style::kDim) : row) + '\n';
  }
}

void Report::end_table() {
  const std::vector<int> widths = column_widths(rows_);
  for (const auto& cells : std::exchange(rows_, {})) {
    const std::string start = all_but_last(cells, widths);
    const int indent = display_width(start);
    if (terminal_.width - indent >= std::min(kMinWrapWidth, terminal_.width / 2)) {
      add_hanging(start, indent, cells.back());
    } else {
      if (indent - 2 <= terminal_.width) {
        text_ += start.substr(0, start.find_last_not_of(' ') + 1) + '\n';
      } else {
        add_hanging("  ", 2, fmt::to_string(fmt::join(cells.begin(), cells.end() - 1, "  ")));
      }
      add_hanging("      ", 6, cells.back());
    }
  }
}

std::string Report::text() {
  end_table();
  return std::move(text_);
}

std::string shown_name(std::string_view name, int width) {
  // The keys of a state dict differ at their ends.
  return cut_in_middle(escape_controls(name), width, width * 2 / 3);
}

std::string shown_code(Site site, int width) {
  std::vector<std::string_view> lines =
      split_lines(text_of(site).substr(0, 16 * static_cast<size_t>(width)));
  for (std::string_view& line : lines) line = trim(line);
  return truncate_to_width(escape_controls(fmt::to_string(fmt::join(lines, " "))), width);
}

std::string shown_call(Site site, std::string_view method, int width) {
  constexpr int kLongestKept = 200;
  std::string whole = shown_code(site, kLongestKept);
  if (display_width(whole) <= width) return whole;
  const size_t call = method.empty() ? std::string::npos : whole.rfind(fmt::format(".{}(", method));
  const size_t arguments = whole.find('(', call == std::string::npos ? 0 : call);
  const int head =
      arguments == std::string::npos ? 0 : display_width(whole.substr(0, arguments + 1));
  if (head < width) return cut_in_middle(whole, width, std::min(width / 3, width - head - 1));
  if (call == std::string::npos) return cut_in_middle(whole, width, width / 2);
  const int name = static_cast<int>(method.size()) + 2;
  const std::string tail = cut_in_middle(whole.substr(call), std::max(width * 2 / 3, name + 2), 1);
  return truncate_to_width(whole, std::max(width - display_width(tail), 1)) + tail;
}

std::string size_cell(int64_t nbytes) { return fmt::format("{:>9}", bytes_text(nbytes)); }

std::string shown_line(Site site) {
  const Location there = locate(site);
  if (there.source == nullptr) return "no line";
  const Source* here = locate(context.site).source;
  if (here == nullptr || there.source->name == here->name)
    return fmt::format("line {}", there.line);
  const std::string_view path = there.source->name;
  return fmt::format("{} line {}", shown_name(path.substr(path.rfind('/') + 1)), there.line);
}

std::string listed(std::span<const std::string> names, size_t most) {
  if (names.size() <= 1) return names.empty() ? "" : names[0];
  if (names.size() > most)
    return fmt::format("{} and {} more", fmt::join(names.first(most - 1), ", "),
                       names.size() - most + 1);
  return fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

std::vector<std::string> shown_names(std::span<const Named> all) {
  std::vector<std::string> names;
  for (const Named& named : all) names.push_back(shown_name(named.name));
  return names;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string with_commas(int64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string counted_with_commas(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string share_text(BytesUsed used, int64_t held) {
  return fmt::format("{}{} of the {}", used.exact() ? "" : "at most ", bytes_text(used.most),
                     bytes_text(held));
}

std::vector<std::string> layout_fields(const Tensor& tensor) {
  const Layout layout = shown_layout(tensor);
  std::vector<std::string> fields = {"sizes " + tuple_text(layout.sizes()),
                                     "strides " + tuple_text(layout.strides()),
                                     fmt::format("offset {}", layout.offset)};
  if (is_array(tensor)) fields.emplace_back("array");
  if (tensor.signs().conjugated) fields.emplace_back("lazy conjugate");
  if (tensor.signs().negated) fields.emplace_back("lazy negation");
  return fields;
}

std::vector<std::string> sparse_fields(const Tensor& tensor) {
  const sparse::Parts& parts = sparse::parts_of(tensor);
  return {counted(parts.sparse_dim(), "sparse dim"),
          counted(tensor.rank() - parts.sparse_dim(), "dense dim"),
          fmt::format("nnz {}", parts.nnz()), parts.coalesced ? "coalesced" : "not coalesced"};
}

std::string storage_text(const Storage& storage) {
  const std::string address =
      storage.data() != nullptr ? fmt::format(" at {:#x}", storage.shown_address()) : "";
  return fmt::format("storage {}{}, {} on {}", storage_label(storage.id()), address,
                     bytes_text(storage.nbytes()), name_of(storage.device()));
}

std::string_view arrangement(const Tensor& tensor) {
  const Layout& layout = tensor.layout();
  if (tensor.numel() == 0) return "empty";
  if (is_contiguous(shown_layout(tensor))) return "contiguous";
  if (tensor.provenance().facts.reversed.any()) return "reversed";
  if (is_channels_last(layout)) return "channels-last";
  if (is_expanded(layout)) return "expanded";
  return find_self_overlap(tensor.footprint()).answer == Answer::kYes ? "self-overlapping"
                                                                      : "non-contiguous";
}

std::string out_of_bounds_note(const Tensor& tensor) {
  return fmt::format("needs {}, but its storage has shrunk, so it cannot be read or written",
                     bytes_text(tensor.layout().end_offset() * tensor.element_size()));
}

}  // namespace tsh::interp

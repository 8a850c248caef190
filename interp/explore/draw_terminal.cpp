#include <algorithm>
#include <array>

#include "interp/explore/picture.h"
#include "interp/explore/reports.h"
#include "interp/explore/text.h"

namespace tsh::interp {
namespace {

constexpr int kMostBins = 100;
constexpr std::array kRowStyles = {Style::kCyan, Style::kYellow, Style::kGreen, Style::kMagenta,
                                   Style::kBlue};
constexpr Style kSharedStyle = Style::kRed;
constexpr Style kSourceStyle = Style::kBold;
// By Fill.
constexpr std::array<std::string_view, 4> kFillSigns = {".", "░", "█", "?"};
// By Labels.
constexpr std::array<std::string_view, 3> kLabelMeanings = {
    "cells show each tensor's index", "numbers are positions in each tensor, not values",
    "cells show values"};

Style style_of(size_t row) { return kRowStyles[row % kRowStyles.size()]; }

std::string padding(std::string_view text, int width) {
  return std::string(std::max(width - display_width(text), 0), ' ');
}

class TerminalWriter {
 public:
  TerminalWriter(const Picture& picture, Terminal terminal, std::string& out)
      : picture_(picture), terminal_(terminal), out_(out) {}

  void write() {
    for (const std::string& line : wrap(picture_.title, terminal_.width)) {
      out_ += painted(line, Style::kBold) + '\n';
    }
    for (const Bins& bins : picture_.bins) {
      if (&bins != &picture_.bins.front()) out_ += '\n';
      write_bins(bins);
    }
    for (const Band& band : picture_.bands) {
      const bool first = &band == &picture_.bands.front();
      if (!first || !picture_.bins.empty()) out_ += '\n';
      if (first && !picture_.bands_caption.empty()) write_prose(picture_.bands_caption + ':');
      write_band(band);
    }
    if (!picture_.dtypes.empty()) write_prose(picture_.dtypes);
    for (const std::string& note : picture_.notes) write_prose(note);
  }

 private:
  std::string painted(std::string_view text, Style style) const {
    return paint(text, style, terminal_.colour);
  }

  void write_prose(std::string_view text) {
    for (const std::string& line : wrap(text, terminal_.width)) out_ += line + '\n';
  }

  void write_label(std::string_view label, Style style) {
    out_ += painted(label, style) + padding(label, picture_.label_width + 1);
  }

  void write_bins(const Bins& bins) {
    if (!bins.heading.empty()) write_prose(bins.heading);
    std::string caption = bins.caption;
    if (&bins == &picture_.bins.front()) {
      caption += ": █ all, ░ some, . none";
      if (picture_.uses(Fill::kUndecided)) caption += ", ? undecided";
    } else {
      caption += ':';
    }
    write_prose(caption);

    const std::string first = std::to_string(picture_.start_of(bins.begin));
    const std::string last = std::to_string(picture_.last_before(bins.end));
    const auto count = static_cast<int>(bins.fills.front().size());
    const std::string between = padding(first + last, count);
    write_label(picture_.axis(), Style::kDim);
    out_ += painted(first + (between.empty() ? " " : between) + last, Style::kDim) + '\n';

    for (size_t row = 0; row < picture_.rows.size(); ++row) {
      write_label(picture_.rows[row].label, style_of(row));
      for (const Fill fill : bins.fills[row]) {
        out_ += painted(kFillSigns[static_cast<size_t>(fill)],
                        fill == Fill::kEmpty ? Style::kDim : style_of(row));
      }
      out_ += '\n';
    }
  }

  // `text_at` gives a column's text, or nothing for a dot.
  template <typename TextAt>
  void write_cells(const Band& band, std::string_view label, Style style, TextAt text_at) {
    write_label(label, style);
    for (const Column& column : band.columns) {
      if (column.after_gap) out_ += ' ' + painted(kEllipsisMark, Style::kDim);
      const std::string text = text_at(column);
      const std::string shown = text.empty() ? painted(".", Style::kDim) : painted(text, style);
      out_ += padding(shown, picture_.pitch) + shown;
    }
    out_ += '\n';
  }

  void write_band(const Band& band) {
    write_cells(band, picture_.axis(), Style::kDim, [&](const Column& column) {
      return std::to_string(picture_.start_of(column.cell));
    });
    for (const size_t row : band.rows) {
      write_cells(band, picture_.rows[row].label, style_of(row), [&](const Column& column) {
        const bool continued = column.marks[row].kind == Mark::kContinued;
        return continued ? std::string(picture_.pitch, '-') : column.labels[row];
      });
    }
    if (picture_.shows_shared) {
      write_cells(band, kSharedLabel, kSharedStyle,
                  [](const Column& column) { return column.shared; });
    }
    if (!picture_.source) return;
    write_cells(band, picture_.source->storage_row, kSourceStyle,
                [](const Column& column) { return std::to_string(column.source); });
    if (picture_.source->tensor_row.empty()) return;
    write_cells(band, picture_.source->tensor_row, kSourceStyle,
                [](const Column& column) { return column.source_label; });
  }

  const Picture& picture_;
  Terminal terminal_;
  std::string& out_;
};

// The legend for cells. That for bins is in their caption.
std::vector<std::string> legend_of(const Drawing& drawing) {
  std::vector<std::string> lines;
  if (drawing.uses(Mark::kOnce) || drawing.uses(Mark::kRepeated)) {
    lines.emplace_back(kLabelMeanings[static_cast<size_t>(drawing.labels)]);
    if (drawing.shows_shared()) lines.back() += "; ×n: shared by n tensors";
  }
  if (drawing.uses(Mark::kRepeated)) {
    lines.emplace_back("*: several indices of that tensor are this one element");
  }
  if (drawing.uses(Mark::kContinued)) lines.emplace_back("---: the same element goes on");
  if (drawing.uses(Mark::kUndecided)) lines.emplace_back("?: undecided, as the search ran out");
  return lines;
}

}  // namespace

std::string draw_in_terminal(std::span<const Named> tensors, Terminal terminal, Labels labels) {
  const Drawing drawing =
      compose(tensors, {.width = terminal.width, .least_pitch = 3, .most_bins = kMostBins}, labels);
  std::string out;
  for (const Picture& picture : drawing.pictures) {
    if (!out.empty()) out += '\n';
    TerminalWriter(picture, terminal, out).write();
  }
  std::vector<std::string> footer = legend_of(drawing);
  footer.insert(footer.end(), drawing.footnotes.begin(), drawing.footnotes.end());
  if (!footer.empty() && drawing.pictures.size() > 1) out += '\n';
  for (const std::string& sentence : footer) {
    for (const std::string& line : wrap(sentence, terminal.width)) {
      out += paint(line, Style::kDim, terminal.colour) + '\n';
    }
  }
  return out;
}

}  // namespace tsh::interp

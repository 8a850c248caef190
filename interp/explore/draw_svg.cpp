#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "interp/explore/picture.h"
#include "interp/explore/reports.h"
#include "interp/explore/text.h"

namespace tsh::interp {
namespace {

// The text is monospaced, so the figure is laid out in characters, as a terminal is.
constexpr Page kPage = {.width = 104, .least_pitch = 4, .most_bins = 64};
constexpr int kCharacter = 8;  // Pixels, and a little more than common fonts take at 13.
constexpr int kMargin = 24;
constexpr int kLine = 20;
constexpr int kRowHeight = 26;
constexpr int kBoxHeight = 22;
constexpr int kBaseline = 15;  // Below the top of a line or a box.
constexpr int kSpace = 12;
constexpr int kSwatch = 56;
constexpr int kWireHeight = 64;
constexpr int kRightEdge = kMargin + kPage.width * kCharacter;
constexpr std::string_view kHeading = "Which tensor covers which part of memory";

struct Ink {
  std::string_view strong;  // For text and solid fills.
  std::string_view pale;    // Behind text.
};

constexpr std::array<Ink, 6> kRowInks = {{{"#1d5fb8", "#d3e4fb"},
                                          {"#a85400", "#fde0bd"},
                                          {"#17753c", "#cdeed8"},
                                          {"#7440b8", "#e6d9f8"},
                                          {"#0b7078", "#c8ecef"},
                                          {"#756400", "#f3ebb4"}}};
constexpr Ink kSharedInk = {"#bb1f3a", "#fcdde2"};
constexpr Ink kLegendInk = {"#4b5563", "#dfe3e8"};
constexpr std::string_view kText = "#1f2328";
constexpr std::string_view kFaintText = "#636c76";
constexpr std::string_view kBlank = "#f3f4f6";
constexpr std::string_view kPaper = "#ffffff";

// What the legend says of a cell, by Labels.
struct CellLegend {
  std::string_view sample;
  std::string_view once;
  std::string_view repeated;
};
constexpr std::array<CellLegend, 3> kCellLegends = {
    {{"[1,2]", "the tensor's element with this index is here",
      "this index and others of the tensor share this one place"},
     {"5", "the tensor's element 5, counting row by row from 0, is here",
      "its element 5 and other elements of it share this one place"},
     {"5", "the tensor has the value 5 here",
      "several indices of the tensor share this one value"}}};

Ink ink_of(size_t row) { return kRowInks[row % kRowInks.size()]; }

// A figure that is written from the top down, and grows to hold what is put on it.
class Figure {
 public:
  void write(const Drawing& drawing) {
    text(kMargin, kHeading, kText, R"( font-size="17" font-weight="bold")");
    y_ += kRowHeight;
    prose(kMargin, "A storage runs from left to right. Each row is one tensor on it.", kFaintText);
    for (const Picture& picture : drawing.pictures) {
      y_ += kLine;
      write_picture(picture);
    }
    y_ += kLine;
    write_legend(drawing);
    for (const std::string& footnote : drawing.footnotes) prose(kMargin, footnote, kText);
  }

  // With its own background, so that the figure reads the same on a light page and a dark one.
  std::string document() const {
    const int width = right_ + kMargin;
    const int height = y_ + kMargin;
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13" )"
        R"(xml:space="preserve">)"
        "\n<title>{6}</title>\n"
        R"(<rect x="0.5" y="0.5" width="{2}" height="{3}" rx="8" fill="{4}" stroke="#d0d7de"/>)"
        "\n{5}</svg>\n",
        width, height, width - 1, height - 1, kPaper, body_, kHeading);
  }

 private:
  // Shapes, on the current line.

  void text(int x, std::string_view words, std::string_view colour, std::string_view extra = "") {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\" fill=\"{}\"{}>{}</text>\n", x, y_ + kBaseline,
                         colour, extra, escape_xml(words));
  }

  void centred(int x, int width, std::string_view words, std::string_view colour) {
    if (!words.empty()) text(x + width / 2, words, colour, R"( text-anchor="middle")");
  }

  void bold(int x, std::string_view words, std::string_view colour) {
    text(x, words, colour, R"( font-weight="bold")");
    right_ = std::max(right_, x + display_width(words) * kCharacter);
  }

  void box(int x, int width, std::string_view colour, int height = kBoxHeight) {
    body_ +=
        fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"2\" fill=\"{}\"/>\n",
                    x + 1, y_ + kBoxHeight - height, width - 2, height, colour);
    right_ = std::max(right_, x + width);
  }

  void cell(int x, int width, Mark::Kind kind, std::string_view words, Ink ink) {
    const bool repeated = kind == Mark::kRepeated;
    const bool covered = kind != Mark::kNone && kind != Mark::kUndecided;
    box(x, width, repeated ? ink.strong : covered ? ink.pale : kBlank);
    centred(x, width, words, repeated ? kPaper : ink.strong);
  }

  void bin(int x, int width, Fill fill, Ink ink) {
    const bool partly = fill == Fill::kPartly;
    box(x, width, fill == Fill::kFully ? ink.strong : partly ? ink.pale : kBlank);
    if (partly) box(x, width, ink.strong, kBoxHeight / 3);
    if (fill == Fill::kUndecided) centred(x, width, "?", ink.strong);
  }

  // Whole lines.

  void prose(int x, std::string_view words, std::string_view colour) {
    for (const std::string& line : wrap(words, (kRightEdge - x) / kCharacter)) {
      text(x, line, colour);
      right_ = std::max(right_, x + display_width(line) * kCharacter);
      y_ += kLine;
    }
  }

  void write_picture(const Picture& picture) {
    left_ = kMargin + (picture.label_width + 1) * kCharacter;
    bold(kMargin, picture.title, kText);
    y_ += kRowHeight;
    for (size_t row = 0; row < picture.rows.size(); ++row) {
      const auto& [label, tensor] = picture.rows[row];
      bold(kMargin, label, ink_of(row).strong);
      prose(left_,
            fmt::format("{}, sizes {}, strides {}, offset {}", name_of(tensor.dtype()),
                        tuple_text(tensor.sizes()), tuple_text(shown_layout(tensor).strides()),
                        shown_layout(tensor).offset),
            kFaintText);
    }
    for (const Bins& bins : picture.bins) write_bins(picture, bins);
    for (const Band& band : picture.bands) {
      y_ += kSpace;
      if (&band == &picture.bands.front() && !picture.bands_caption.empty()) {
        prose(kMargin, picture.bands_caption, kText);
      }
      if (picture.bands.size() == 1) write_wires(picture, band);
      write_band(picture, band);
    }
    if (!picture.notes.empty()) y_ += kSpace / 2;
    for (const std::string& note : picture.notes) prose(kMargin, note, kText);
  }

  void write_bins(const Picture& picture, const Bins& bins) {
    const auto count = static_cast<int>(bins.fills.front().size());
    const int width = (kRightEdge - left_) / count;
    y_ += kSpace;
    if (!bins.heading.empty()) prose(kMargin, bins.heading, kText);
    prose(kMargin, bins.caption, kText);
    text(kMargin, picture.axis(), kFaintText);
    text(left_, std::to_string(picture.start_of(bins.begin)), kFaintText);
    text(left_ + count * width, std::to_string(picture.last_before(bins.end)), kFaintText,
         R"( text-anchor="end")");
    y_ += kLine;
    for (size_t row = 0; row < picture.rows.size(); ++row, y_ += kRowHeight) {
      bold(kMargin, picture.rows[row].label, ink_of(row).strong);
      for (int i = 0; i < count; ++i)
        bin(left_ + i * width, width, bins.fills[row][i], ink_of(row));
    }
  }

  // Above a copy, the stretch of the source's storage that it came from, with a line from each
  // element to where it went. Left out unless both fit on a line without gaps.
  void write_wires(const Picture& picture, const Band& band) {
    if (!picture.source || std::ranges::any_of(band.columns, &Column::after_gap)) return;
    const int width = picture.pitch * kCharacter;
    const auto [lowest, highest] = std::ranges::minmax_element(band.columns, {}, &Column::source);
    if (highest->source - lowest->source >= (kRightEdge - left_) / width) return;
    const auto left_of = [&, first = lowest->source](int64_t source) {
      return left_ + static_cast<int>(source - first) * width;
    };

    bold(kMargin, "in " + picture.source->storage, kLegendInk.strong);
    for (int64_t source = lowest->source; source <= highest->source; ++source) {
      const bool copied = std::ranges::count(band.columns, source, &Column::source) > 0;
      cell(left_of(source), width, copied ? Mark::kOnce : Mark::kNone, std::to_string(source),
           kLegendInk);
    }
    y_ += kBoxHeight;
    for (int x = left_; const Column& column : band.columns) {
      body_ += fmt::format("<line x1=\"{}\" y1=\"{}\" x2=\"{}\" y2=\"{}\" stroke=\"{}\"/>\n",
                           left_of(column.source) + width / 2, y_, x + width / 2, y_ + kWireHeight,
                           kLegendInk.strong);
      x += width;
    }
    y_ += kWireHeight;
  }

  void write_band(const Picture& picture, const Band& band) {
    const int width = picture.pitch * kCharacter;
    const std::vector<Column>& columns = band.columns;
    std::vector<int> lefts;
    text(kMargin, picture.axis(), kFaintText);
    for (int x = left_; const Column& column : columns) {
      if (column.after_gap) {
        centred(x, kGapWidth * kCharacter, kEllipsisMark, kFaintText);
        x += kGapWidth * kCharacter;
      }
      centred(x, width, std::to_string(picture.start_of(column.cell)), kFaintText);
      lefts.push_back(x);
      x += width;
    }
    y_ += kLine;

    for (const size_t row : band.rows) {
      bold(kMargin, picture.rows[row].label, ink_of(row).strong);
      // An element that is wider than a cell is one box.
      for (size_t i = 0, next = 1; i < columns.size(); i = next++) {
        while (next < columns.size() && !columns[next].after_gap &&
               columns[next].marks[row].kind == Mark::kContinued) {
          ++next;
        }
        cell(lefts[i], lefts[next - 1] + width - lefts[i], columns[i].marks[row].kind,
             columns[i].labels[row], ink_of(row));
      }
      y_ += kRowHeight;
    }

    const auto write_extra_row = [&](std::string_view label, Ink ink, auto text_at) {
      text(kMargin, label, ink.strong);
      for (size_t i = 0; i < columns.size(); ++i) {
        const std::string words = text_at(columns[i]);
        if (!words.empty()) cell(lefts[i], width, Mark::kOnce, words, ink);
      }
      y_ += kRowHeight;
    };
    if (picture.shows_shared) {
      write_extra_row(kSharedLabel, kSharedInk, [](const Column& at) { return at.shared; });
    }
    if (!picture.source) return;
    write_extra_row(picture.source->storage_row, kLegendInk,
                    [](const Column& at) { return std::to_string(at.source); });
    if (picture.source->tensor_row.empty()) return;
    write_extra_row(picture.source->tensor_row, kLegendInk,
                    [](const Column& at) { return at.source_label; });
  }

  void explain(std::string_view meaning) {
    prose(kMargin + kSwatch + kCharacter, meaning, kFaintText);
    y_ += kRowHeight - kLine;
  }

  void write_legend(const Drawing& drawing) {
    const auto explain_cell = [&](Mark::Kind kind, std::string_view sample,
                                  std::string_view meaning) {
      if (!drawing.uses(kind)) return;
      cell(kMargin, kSwatch, kind, sample, kLegendInk);
      explain(meaning);
    };
    const auto explain_bin = [&](Fill fill, const char* meaning) {
      if (!drawing.uses(fill)) return;
      bin(kMargin, kSwatch, fill, kLegendInk);
      explain(meaning);
    };
    explain_bin(Fill::kFully, "the tensor covers all of this bin");
    explain_bin(Fill::kPartly, "the tensor covers some of this bin");
    explain_bin(Fill::kUndecided, "undecided for this bin: the search ran out");
    const CellLegend& legend = kCellLegends[static_cast<size_t>(drawing.labels)];
    explain_cell(Mark::kOnce, legend.sample, legend.once);
    explain_cell(Mark::kRepeated, fmt::format("{}*", legend.sample), legend.repeated);
    explain_cell(Mark::kUndecided, "?", "undecided for this cell: the search ran out");
    if (drawing.uses(Mark::kNone) || drawing.uses(Fill::kEmpty)) {
      box(kMargin, kSwatch, kBlank);
      explain("the tensor has nothing here");
    }
    if (drawing.shows_shared()) {
      cell(kMargin, kSwatch, Mark::kOnce, "×2", kSharedInk);
      explain("two tensors share this: a write through one shows in the other");
    }
  }

  std::string body_;
  int y_ = kMargin;      // The top of the current line.
  int left_ = kMargin;   // Where the current picture's labels end.
  int right_ = kMargin;  // The furthest that anything extends.
};

}  // namespace

std::string draw_as_svg(std::span<const Named> tensors, Labels labels) {
  Figure figure;
  figure.write(compose(tensors, kPage, labels));
  return figure.document();
}

}  // namespace tsh::interp

#pragma once

// What a picture of a storage shows, apart from how a terminal or an SVG shows it.
//
// A storage is a row of cells. A cell is an element, or a few bytes where dtypes are mixed. A small
// storage is shown cell by cell. A large one is shown in bins, or as one period if its pattern
// repeats, and then closer up where that helps.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/explore/names.h"
#include "interp/explore/picture_cover.h"
#include "interp/explore/picture_labels.h"

namespace tsh::interp {

// The room for a picture. Widths count characters.
struct Page {
  int width;
  int least_pitch;
  int most_bins;
};

struct Row {
  std::string label;  // Escaped and cut to fit.
  Tensor tensor;
};

// The cells [begin, end) in bins of `size`. The last bin may hold fewer.
struct Bins {
  int64_t begin;
  int64_t end;
  int64_t size;
  std::string heading;  // For a period, how often it repeats.
  std::string caption;
  std::vector<std::vector<Fill>> fills;  // By row, then by bin.
};

struct Column {
  int64_t cell;
  bool after_gap;           // Cells are left out between the band's previous column and this one.
  std::vector<Mark> marks;  // By row.
  std::vector<std::string> labels;  // By row.
  std::string shared;  // "×3" if three tensors cover the cell, and empty if under two do.
  // For a copy: the element of the source's storage that came here, and its label in a tensor.
  int64_t source = 0;
  std::string source_label;
};

// The rows that tell where a copy's elements came from.
struct SourceRows {
  std::string storage;      // "#1".
  std::string storage_row;  // "from #1", which shows Column::source.
  std::string tensor_row;   // "from x", which shows Column::source_label. Empty if there is none.
};

// As many columns as fit side by side.
struct Band {
  std::vector<Column> columns;
  std::vector<size_t> rows;  // Of many tensors, only those that cover one of these cells.
};

inline constexpr int kGapWidth = 2;
inline constexpr std::string_view kSharedLabel = "shared";

struct Picture {
  std::string title;  // "storage #1, 12 x int64".
  std::vector<Row> rows;
  int label_width = 0;
  int64_t cell_size = 0;
  bool counts_bytes = false;

  std::vector<Bins> bins;  // Of the whole storage, of periods, and of a narrow stretch.

  std::string bands_caption;  // Empty if the bands show the whole storage.
  std::vector<Band> bands;
  int pitch = 0;
  bool shows_shared = false;
  std::optional<SourceRows> source;

  std::string dtypes;  // Which tensor has which, if the title does not say.
  std::vector<std::string> notes;

  std::string_view axis() const { return counts_bytes ? "byte" : "element"; }
  // The numbers on the axis for where `cell` starts, and for the last thing before it.
  int64_t start_of(int64_t cell) const { return counts_bytes ? cell * cell_size : cell; }
  int64_t last_before(int64_t cell) const { return start_of(cell) - 1; }

  // Whether the legend has to explain it.
  bool uses(Mark::Kind kind) const;
  bool uses(Fill fill) const;
};

inline constexpr size_t kMostTensorsDrawn = 64;

struct Drawing {
  std::vector<Picture> pictures;
  Labels labels;                       // Those asked for, if they can be shown.
  std::vector<std::string> footnotes;  // What is not drawn as it was asked for.

  bool uses(auto sign) const {
    return std::ranges::any_of(pictures, [&](const Picture& one) { return one.uses(sign); });
  }
  bool shows_shared() const { return std::ranges::any_of(pictures, &Picture::shows_shared); }
};

Drawing compose(std::span<const Named> tensors, Page page, Labels labels);

}  // namespace tsh::interp

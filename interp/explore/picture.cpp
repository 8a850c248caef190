#include "interp/explore/picture.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "interp/explore/report.h"

namespace tsh::interp {
namespace {

constexpr int64_t kMostCells = 256;      // A storage of more is always shown in bins.
constexpr size_t kMostExtraLines = 40;   // So is one that takes this many beyond one per tensor.
constexpr int64_t kMostCloseCells = 64;  // A tensor that covers no more gets a close-up.
constexpr size_t kMostCloseLines = 24;
constexpr int64_t kWidestGapShown = 3;
constexpr int64_t kLeastZoom = 8;
constexpr size_t kManyTensors = 5;  // From this many tensors on, a band leaves out its blank rows.
constexpr size_t kMostListed = 3;
// Steps of search for one column or bin, over all tensors. It keeps any picture to milliseconds.
constexpr int64_t kColumnBudget = 1 << 14;

std::string list_text(std::span<const std::string> names) { return listed(names, kMostListed + 1); }

std::string count_text(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

// Prefers a size that divides `length`, so that the bins' edges fall where slices' edges tend to.
int64_t bin_size(int64_t length, int most_bins) {
  for (int count = most_bins; 2 * count > most_bins; --count) {
    if (length % count == 0) return length / count;
  }
  return (length - 1) / most_bins + 1;
}

class Composer {
 public:
  Composer(std::span<const Named> tensors, Page page)
      : page_(page), storage_(tensors.front().tensor.storage()) {
    const Tensor& first = tensors.front().tensor;
    picture_.cell_size = storage_.nbytes();
    picture_.label_width = display_width("element");
    const int widest_label = std::max(picture_.label_width, page.width / 4);
    for (const Named& named : tensors) {
      const Row& row =
          picture_.rows.emplace_back(Row{shown_name(named.name, widest_label), named.tensor});
      picture_.label_width = std::max(picture_.label_width, display_width(row.label));
      picture_.cell_size = std::gcd(picture_.cell_size, row.tensor.element_size());
      picture_.counts_bytes |= row.tensor.dtype() != first.dtype();
    }
    picture_.counts_bytes |= picture_.cell_size != first.element_size();
    length_ = storage_.nbytes() / picture_.cell_size;
    room_ = std::max(page.width - picture_.label_width - 1, 1);
    for (const Row& row : picture_.rows) {
      covers_.emplace_back(row.tensor.footprint(), picture_.cell_size,
                           kColumnBudget / std::ssize(tensors));
    }
  }

  Picture compose() && {
    write_title();
    if (!show_every_cell()) {
      add_bins(0, length_, "");
      if (!add_close_up()) add_zoom();
      if (picture_.bands.empty()) add_sample();
    }
    note_dtypes();
    note_unusual_tensors();
    if (!picture_.bins.empty() || !picture_.shows_shared) note_sharing();
    return std::move(picture_);
  }

 private:
  void write_title() {
    std::string& title = picture_.title;
    title = fmt::format("storage {}, ", storage_label(storage_.id()));
    title += picture_.counts_bytes
                 ? bytes_text(storage_.nbytes())
                 : fmt::format("{} x {}", length_, name_of(picture_.rows.front().tensor.dtype()));
    if (!picture_.counts_bytes && length_ > kMostCells) {
      title += ", " + bytes_text(storage_.nbytes());
    }
    if (storage_.device() != Device::kCpu) {
      title += fmt::format(", on {}", name_of(storage_.device()));
    }
  }

  // Cells.

  Column column_at(int64_t cell) const {
    Column column{cell, false, {}, {}};
    int sharers = 0;
    int undecided = 0;
    for (const Cover& cover : covers_) {
      const Mark mark = column.marks.emplace_back(cover.at(cell));
      sharers += mark.kind != Mark::kNone;
      undecided += mark.kind == Mark::kUndecided;
    }
    if (sharers > 1) column.shared = undecided > 0 ? "?" : fmt::format("×{}", sharers);
    return column;
  }

  // Lays out `cells`, which ascend, in as many bands as `most_lines` allow, and at least one.
  // Returns whether all of them fit.
  bool lay_out(std::span<const int64_t> cells, size_t most_lines) {
    std::vector<Column> columns;
    int widest = 0;
    picture_.shows_shared = false;
    for (const int64_t cell : cells) {
      const Column& column = columns.emplace_back(column_at(cell));
      widest = std::max({widest, display_width(std::to_string(picture_.start_of(cell))),
                         display_width(column.shared)});
      for (const Mark mark : column.marks) widest = std::max(widest, display_width(text_of(mark)));
      picture_.shows_shared |= !column.shared.empty();
    }
    picture_.pitch = std::max(widest + 1, page_.least_pitch);

    picture_.bands.clear();
    size_t lines = 0;
    for (std::span<Column> rest = columns; !rest.empty();) {
      Band band = take_band(rest);
      lines += band.rows.size() + (picture_.shows_shared ? 3 : 2);
      if (lines > most_lines && !picture_.bands.empty()) return false;
      picture_.bands.push_back(std::move(band));
    }
    return true;
  }

  Band take_band(std::span<Column>& rest) const {
    size_t count = 1;
    for (int used = picture_.pitch; count < rest.size(); ++count) {
      used += picture_.pitch + (rest[count].cell > rest[count - 1].cell + 1 ? kGapWidth : 0);
      if (used > room_) break;
    }
    // Rows of tensors and wide elements tend to end at multiples of 8, so bands do too.
    if (count < rest.size() && count > 8) count -= count % 8;

    Band band;
    for (Column& column : rest.first(count)) {
      column.after_gap = !band.columns.empty() && column.cell > band.columns.back().cell + 1;
      band.columns.push_back(std::move(column));
    }
    rest = rest.subspan(count);
    for (size_t row = 0; row < covers_.size(); ++row) {
      const auto marked = [&](const Column& at) { return at.marks[row].kind != Mark::kNone; };
      if (covers_.size() < kManyTensors || std::ranges::any_of(band.columns, marked)) {
        band.rows.push_back(row);
      }
    }
    return band;
  }

  static std::vector<int64_t> consecutive(int64_t begin, int64_t count) {
    std::vector<int64_t> cells(count);
    std::iota(cells.begin(), cells.end(), begin);
    return cells;
  }

  bool show_every_cell() {
    if (length_ > kMostCells) return false;
    if (lay_out(consecutive(0, length_), covers_.size() + kMostExtraLines)) return true;
    picture_.bands.clear();
    picture_.shows_shared = false;
    return false;
  }

  // Shows the cells of the small tensors, wherever they lie. Returns whether that leaves nothing
  // for a zoom to show.
  bool add_close_up() {
    std::vector<int64_t> covered;
    std::vector<std::string> names;
    bool all_shown = true;
    for (size_t row = 0; row < covers_.size(); ++row) {
      const Cover& cover = covers_[row];
      if (cover.begin() == cover.end() || cover.begin() >= length_) continue;
      if (const auto cells = cover.cells(kMostCloseCells)) {
        covered.insert(covered.end(), cells->begin(), cells->end());
        names.push_back(picture_.rows[row].label);
      } else {
        all_shown &= !is_narrow(cover);
      }
    }
    if (covered.empty()) return false;

    std::ranges::sort(covered);
    std::vector<int64_t> cells = {covered.front()};
    for (const int64_t cell : covered) {
      if (cell >= length_ || std::ssize(cells) > kMostCells) break;
      if (cell - cells.back() > kWidestGapShown + 1) cells.push_back(cell);
      while (cells.back() < cell) cells.push_back(cells.back() + 1);
    }
    const bool whole = lay_out(cells, kMostCloseLines) && cells.back() == covered.back();
    picture_.bands_caption =
        fmt::format("close-up of {}{}", list_text(names), whole ? "" : ", cut short");
    return whole && all_shown;
  }

  // Bins show little of a tensor that is narrow or has gaps, so one band shows how it starts.
  void add_sample() {
    const auto interest = [&](const Cover& cover) {
      return cover.begin() < length_ ? 2 * is_narrow(cover) + cover.has_gaps() : 0;
    };
    const auto cover = std::ranges::max_element(covers_, {}, interest);
    if (interest(*cover) == 0) return;
    lay_out(consecutive(cover->begin(), std::min<int64_t>(room_ / 2, length_ - cover->begin())), 0);
    picture_.bands_caption =
        fmt::format("close-up of where {} starts", picture_.rows[cover - covers_.begin()].label);
  }

  // Bins.

  void add_bins(int64_t begin, int64_t end, std::string_view prefix) {
    const int64_t size = bin_size(end - begin, std::min(room_, page_.most_bins));
    Bins bins{begin, end, size, {}, {}};
    bins.caption = fmt::format("{}in bins of {}{}", prefix, (end - begin) % size ? "up to " : "",
                               count_text(picture_.start_of(size), picture_.axis()));
    for (const Cover& cover : covers_) {
      std::vector<Fill>& fills = bins.fills.emplace_back();
      for (int64_t from = begin, to = 0; from < end; from = to) {
        to = from + std::min(size, end - from);
        fills.push_back(cover.fill(from, to));
      }
    }
    picture_.bins.push_back(std::move(bins));
  }

  bool is_narrow(const Cover& cover) const {
    return cover.begin() < std::min(cover.end(), length_) &&
           cover.end() - cover.begin() <= length_ / kLeastZoom;
  }

  // Enlarges the stretch that holds the narrow tensors, if they lie together.
  void add_zoom() {
    int64_t begin = length_;
    int64_t end = 0;
    for (const Cover& cover : covers_) {
      if (!is_narrow(cover)) continue;
      begin = std::min(begin, cover.begin());
      end = std::max(end, std::min(cover.end(), length_));
    }
    if (begin < end && end - begin <= length_ / kLeastZoom) add_bins(begin, end, "zoomed, ");
  }

  // Notes.

  // A sentence about the tensors to which it applies, or nothing.
  std::string say_of(const std::function<bool(const Tensor&)>& applies, std::string_view singular,
                     std::string_view plural) const {
    std::vector<std::string> names;
    for (const Row& row : picture_.rows) {
      if (applies(row.tensor)) names.push_back(row.label);
    }
    if (names.empty()) return {};
    return fmt::format("{} {}", list_text(names), names.size() == 1 ? singular : plural);
  }

  void note(std::string sentence) {
    if (!sentence.empty()) picture_.notes.push_back(std::move(sentence));
  }

  void note_dtypes() {
    if (!picture_.counts_bytes) return;
    std::vector<std::string> sentences;
    for (const Row& row : picture_.rows) {
      const Dtype dtype = row.tensor.dtype();
      std::string sentence =
          say_of([&](const Tensor& tensor) { return tensor.dtype() == dtype; },
                 fmt::format("is {}", name_of(dtype)), fmt::format("are {}", name_of(dtype)));
      if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
    }
    picture_.dtypes = fmt::format("{}", fmt::join(sentences, "; "));
  }

  void note_unusual_tensors() {
    const auto empty = [](const Tensor& tensor) { return tensor.numel() == 0; };
    note(say_of(empty, "has no elements", "have no elements"));
    const auto stale = [](const Tensor& tensor) { return !tensor.fits_storage(); };
    note(say_of(stale, "reaches past the end of the storage", "reach past the end of the storage"));

    if (picture_.bins.empty()) return;  // The cells show the rest.
    const auto repeats = [&](const Tensor& tensor) {
      const int64_t budget = kColumnBudget / std::ssize(covers_);
      return find_self_overlap(tensor.footprint(), budget).answer == Answer::kYes;
    };
    note(say_of(repeats, "overlaps itself", "overlap themselves"));
  }

  // Two tensors may both be in a bin and share nothing, so the solver says who shares with whom.
  void note_sharing() {
    const std::vector<Row>& rows = picture_.rows;
    if (std::ranges::count_if(rows, [](const Row& row) { return row.tensor.numel() > 0; }) < 2) {
      return;
    }
    const int64_t budget = kOverlapBudget / 2 / (std::ssize(rows) * std::ssize(rows));
    std::vector<std::string> lines;
    for (auto row = rows.begin(); row != rows.end() && lines.size() <= kMostListed; ++row) {
      std::vector<std::string> sharers;
      std::vector<std::string> undecided;
      std::vector<std::string> same;
      for (auto other = row + 1; other != rows.end(); ++other) {
        if (is_same_tensor(row->tensor, other->tensor)) {
          same.push_back(other->label);
          continue;
        }
        const Answer answer =
            find_overlap(row->tensor.footprint(), other->tensor.footprint(), budget).answer;
        if (answer == Answer::kYes) sharers.push_back(other->label);
        if (answer == Answer::kUndecided) undecided.push_back(other->label);
      }
      if (!same.empty())
        lines.push_back(fmt::format("{} is the same tensor as {}", row->label, list_text(same)));
      if (!sharers.empty()) {
        lines.push_back(fmt::format("{} shares memory with {}", row->label, list_text(sharers)));
      }
      if (!undecided.empty()) {
        lines.push_back(fmt::format("undecided whether {} shares memory with {}", row->label,
                                    list_text(undecided)));
      }
    }
    if (lines.empty()) lines.emplace_back("no element is shared");
    if (lines.size() > kMostListed) {
      lines.resize(kMostListed);
      lines.emplace_back("help: for the other pairs, ask shares_memory(a, b)");
    }
    picture_.notes.insert(picture_.notes.end(), lines.begin(), lines.end());
  }

  Page page_;
  const Storage& storage_;
  Picture picture_;
  std::vector<Cover> covers_;  // By row.
  int64_t length_;             // Of the storage, in cells.
  int room_;                   // The width beside the labels.
};

}  // namespace

bool Picture::uses(Mark::Kind kind) const {
  return std::ranges::any_of(bands, [&](const Band& band) {
    return std::ranges::any_of(band.columns, [&](const Column& column) {
      return std::ranges::count(column.marks, kind, &Mark::kind) > 0;
    });
  });
}

bool Picture::uses(Fill fill) const {
  return std::ranges::any_of(bins, [&](const Bins& stretch) {
    return std::ranges::any_of(stretch.fills,
                               [&](const auto& row) { return std::ranges::count(row, fill) > 0; });
  });
}

Drawing compose(std::span<const Named> tensors, Page page) {
  Drawing drawing;
  if (tensors.size() > kMostTensorsDrawn) {
    drawing.footnote = fmt::format("only the first {} of these {} tensors are drawn",
                                   kMostTensorsDrawn, tensors.size());
    tensors = tensors.first(kMostTensorsDrawn);
  }
  for (const auto& group : by_storage(tensors))
    drawing.pictures.push_back(Composer(group, page).compose());
  return drawing;
}

std::string text_of(Mark mark) {
  if (mark.kind == Mark::kOnce) return std::to_string(mark.position);
  if (mark.kind == Mark::kRepeated) return fmt::format("{}*", mark.position);
  return mark.kind == Mark::kUndecided ? "?" : "";
}

}  // namespace tsh::interp

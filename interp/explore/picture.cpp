#include "interp/explore/picture.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "interp/explore/picture_period.h"
#include "interp/explore/picture_source.h"
#include "interp/explore/report.h"

namespace tsh::interp {
namespace {

constexpr int64_t kMostCells = 256;      // A storage of more is always shown in bins.
constexpr size_t kMostExtraLines = 40;   // So is one that takes this many beyond one per tensor.
constexpr int64_t kMostCloseCells = 64;  // A tensor that covers no more gets a close-up.
constexpr size_t kMostCloseLines = 24;
constexpr int64_t kWidestGapShown = 3;
constexpr int64_t kLeastZoom = 8;
constexpr int64_t kLeastRepeats = 8;      // Fewer show well enough in the bins of the whole.
constexpr int64_t kMostPeriodCells = 16;  // A period of no more is shown cell by cell.
constexpr size_t kMostPeriods = 3;
constexpr size_t kManyTensors = 5;  // From this many tensors on, a band leaves out its blank rows.
constexpr size_t kMostListed = 3;
// Steps of search for one column or bin, over all tensors. It keeps any picture to milliseconds.
constexpr int64_t kColumnBudget = 1 << 14;

std::string list_text(std::span<const std::string> names) { return listed(names, kMostListed + 1); }

// Prefers a size that divides both `length` and `grain`, or else `length` alone, so that bins start
// and end where slices tend to. A `grain` of 0 sets no condition.
int64_t bin_size(int64_t length, int most_bins, int64_t grain) {
  for (int count = most_bins; 2 * count > most_bins; --count) {
    if (length % count == 0 && grain % (length / count) == 0) return length / count;
  }
  for (int count = most_bins; 2 * count > most_bins; --count) {
    if (length % count == 0) return length / count;
  }
  return (length - 1) / most_bins + 1;
}

class Composer {
 public:
  // `tensors` lie on one storage. `drawn` has them and those of the other pictures.
  Composer(std::span<const Named> tensors, std::span<const Named> drawn, Page page, Labels labels)
      : page_(page), labels_(labels), storage_(tensors.front().tensor.storage()) {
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
    source_ = CopySource::of(picture_, drawn, labels);
    if (source_) {
      const SourceRows& rows = picture_.source.emplace(source_->rows(widest_label));
      picture_.label_width = std::max(
          {picture_.label_width, display_width(rows.storage_row), display_width(rows.tensor_row)});
    }
    room_ = std::max(page.width - picture_.label_width - 1, 1);
    for (const Row& row : picture_.rows) {
      covers_.emplace_back(row.tensor.footprint(), picture_.cell_size,
                           kColumnBudget / std::ssize(tensors));
    }
  }

  Picture compose() && {
    write_title();
    const bool shows_all = show_every_cell();
    if (!shows_all) show_in_brief();
    if (source_) std::ranges::move(source_->notes(storage_), std::back_inserter(picture_.notes));
    note_dtypes();
    note_unusual_tensors();
    if (!shows_all) note_self_overlap();
    if (!shows_all || !picture_.shows_shared) note_sharing();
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

  void show_in_brief() {
    const bool needs_no_zoom = add_close_up();
    const std::vector<Period> periods = periods_to_show();
    // Bins of the whole would only blur a period that holds throughout.
    if (periods.empty() || !is_whole(periods.front())) add_bins(0, length_, "");
    for (const Period& period : periods) add_period(period);
    if (!needs_no_zoom) add_zoom();
    if (picture_.bands.empty() && source_) add_ends_of_runs(source_->origin().run_length());
    if (picture_.bands.empty() && (periods.empty() || needs_cells())) add_sample();
  }

  // Cells.

  Column column_at(int64_t cell) const {
    Column column{cell, false, {}, {}, {}, 0, {}};
    int sharers = 0;
    int undecided = 0;
    for (size_t row = 0; row < covers_.size(); ++row) {
      const Mark mark = column.marks.emplace_back(covers_[row].at(cell));
      column.labels.push_back(cell_label(picture_.rows[row].tensor, mark, labels_));
      sharers += mark.kind != Mark::kNone;
      undecided += mark.kind == Mark::kUndecided;
    }
    if (sharers > 1) column.shared = undecided > 0 ? "?" : fmt::format("×{}", sharers);
    if (source_) source_->fill(column);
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
                         display_width(column.shared), display_width(column.source_label),
                         display_width(std::to_string(column.source))});
      for (const std::string& label : column.labels)
        widest = std::max(widest, display_width(label));
      picture_.shows_shared |= !column.shared.empty();
    }
    picture_.pitch = std::max(widest + 1, page_.least_pitch);

    picture_.bands.clear();
    size_t lines = 0;
    size_t extra_lines = picture_.shows_shared ? 3 : 2;
    if (picture_.source) extra_lines += picture_.source->tensor_row.empty() ? 1 : 2;
    for (std::span<Column> rest = columns; !rest.empty();) {
      Band band = take_band(rest);
      lines += band.rows.size() + extra_lines;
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

  // The first cells of a copy may all lie in one run, and so show none of the reordering.
  void add_ends_of_runs(int64_t run) {
    if (run <= kWidestGapShown || run == length_) return;
    std::vector<int64_t> cells;
    for (int64_t start = 0; start < length_ && std::ssize(cells) < room_; start += run) {
      cells.insert(cells.end(), {start, start + run - 1});
    }
    lay_out(cells, 0);
    picture_.bands_caption =
        fmt::format("close-up of the first runs, of {} each, that were copied",
                    counted_with_commas(picture_.start_of(run), picture_.axis()));
  }

  // Bins cannot show values, or where a copy's elements came from.
  bool needs_cells() const { return source_ || labels_ == Labels::kValue; }

  // Bins show little of a tensor that is narrow or has gaps, so one band shows how it starts.
  void add_sample() {
    const auto interest = [&](const Cover& cover) {
      const bool is_visible = cover.begin() < std::min(cover.end(), length_);
      return is_visible ? 2 * is_narrow(cover) + cover.has_gaps() : -1;
    };
    const auto cover = std::ranges::max_element(covers_, {}, interest);
    if (interest(*cover) < (needs_cells() ? 0 : 1)) return;
    lay_out(consecutive(cover->begin(), std::min<int64_t>(room_ / 2, length_ - cover->begin())), 0);
    picture_.bands_caption =
        fmt::format("close-up of where {} starts", picture_.rows[cover - covers_.begin()].label);
  }

  // Bins.

  void add_bins(int64_t begin, int64_t end, std::string_view prefix, std::string heading = "",
                int64_t grain = 0) {
    const int64_t size = bin_size(end - begin, std::min(room_, page_.most_bins), grain);
    Bins bins{begin, end, size, std::move(heading), {}, {}};
    bins.caption = fmt::format("{}in bins of {}{}", prefix, (end - begin) % size ? "up to " : "",
                               counted_with_commas(picture_.start_of(size), picture_.axis()));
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

  // Periods.

  std::vector<Period> periods_to_show() const {
    std::vector<Period> periods = find_periods(covers_, length_);
    std::erase_if(periods, [](const Period& period) { return period.count < kLeastRepeats; });
    if (periods.size() > kMostPeriods) periods.resize(kMostPeriods);
    return periods;
  }

  bool is_whole(const Period& period) const { return period.begin == 0 && period.end() == length_; }

  void add_period(const Period& period) {
    const std::string where = is_whole(period) ? ""
                                               : fmt::format(" from {} {} to {}", picture_.axis(),
                                                             picture_.start_of(period.begin),
                                                             picture_.last_before(period.end()));
    const std::string caption =
        fmt::format("one period of {}, which repeats {}{}",
                    counted_with_commas(picture_.start_of(period.length), picture_.axis()),
                    counted_with_commas(period.count, "time"), where);
    if (period.length <= kMostPeriodCells && picture_.bands.empty()) {
      lay_out(consecutive(period.begin, period.length), SIZE_MAX);
      picture_.bands_caption = caption;
      return;
    }
    int64_t grain = 0;
    for (const Cover& cover : covers_) {
      if (!cover.has_gaps()) continue;
      grain = std::gcd(grain, std::gcd(cover.begin() - period.begin, cover.run_length()));
    }
    add_bins(period.begin, period.begin + period.length, "", caption, grain);
    note_runs(period);
  }

  // Bins round the edges, so a note has them exactly, if each tensor is one run in the period.
  void note_runs(const Period& period) {
    const int64_t end = period.begin + period.length;
    std::vector<std::string> runs;
    for (size_t row = 0; row < covers_.size(); ++row) {
      const Cover& cover = covers_[row];
      const Fill fill = cover.fill(period.begin, end);
      if (fill != Fill::kPartly) continue;
      const int64_t run_end = cover.begin() + cover.run_length();
      if (cover.begin() < period.begin || run_end > end || cover.fill(run_end, end) != Fill::kEmpty)
        return;
      runs.push_back(fmt::format("{} uses {} to {}", picture_.rows[row].label,
                                 picture_.start_of(cover.begin()), picture_.last_before(run_end)));
    }
    if (runs.empty() || runs.size() > kMostListed + 1) return;
    note(fmt::format("in the period of {}, {}",
                     counted_with_commas(picture_.start_of(period.length), picture_.axis()),
                     list_text(runs)));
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
    note(say_of(stale, "runs past the end of the storage", "run past the end of the storage"));
  }

  void note_self_overlap() {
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
  Labels labels_;
  const Storage& storage_;
  Picture picture_;
  std::vector<Cover> covers_;  // By row.
  int64_t length_;             // Of the storage, in cells.
  int room_;                   // The width beside the labels.
  std::optional<CopySource> source_;
};

// Falls back to labels that can be shown, and says so.
void settle_labels(Drawing& drawing, std::span<const Named> tensors, Page page) {
  const auto on_meta = [](const Named& named) { return named.tensor.device() == Device::kMeta; };
  if (drawing.labels == Labels::kValue && std::ranges::any_of(tensors, on_meta)) {
    drawing.labels = Labels::kIndex;
    drawing.footnotes.emplace_back("no values are shown, as a tensor on meta has none");
  }
  const auto too_wide = [&](const Named& named) {
    return widest_index(named.tensor) > page.width / 2;
  };
  if (drawing.labels == Labels::kIndex && std::ranges::any_of(tensors, too_wide)) {
    drawing.labels = Labels::kPosition;
    drawing.footnotes.emplace_back("no indices are shown, as they are too long to fit");
  }
}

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

Drawing compose(std::span<const Named> tensors, Page page, Labels labels) {
  Drawing drawing{{}, labels, {}};
  if (tensors.size() > kMostTensorsDrawn) {
    drawing.footnotes.push_back(fmt::format("only the first {} of these {} tensors are drawn",
                                            kMostTensorsDrawn, tensors.size()));
    tensors = tensors.first(kMostTensorsDrawn);
  }
  settle_labels(drawing, tensors, page);
  for (const auto& group : by_storage(tensors))
    drawing.pictures.push_back(Composer(group, tensors, page, drawing.labels).compose());
  return drawing;
}

}  // namespace tsh::interp

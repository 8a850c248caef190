#include "interp/explore/picture_cover.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

namespace tsh::interp {

// Counts the indices that land in a stretch, largest stride first, until it has found `enough`.
struct Cover::Search {
  int64_t steps;
  int enough;
  int found = 0;
  int64_t least_position = std::numeric_limits<int64_t>::max();

  bool gave_up() const { return steps < 0; }

  // `low` and `high` are both included, and count from begin().
  void visit(std::span<const Axis> axes, int64_t low, int64_t high, int64_t position) {
    if (high < 0) return;
    if (axes.empty()) {
      if (low > 0) return;
      ++found;
      least_position = std::min(least_position, position);
      return;
    }
    const Axis& axis = axes.back();
    if (high - high % axis.divisor < low) return;
    const auto inner = axes.first(axes.size() - 1);
    const int64_t shortfall = low - (inner.empty() ? 0 : inner.back().extent);
    const int64_t first = shortfall > 0 ? (shortfall - 1) / axis.stride + 1 : 0;
    const int64_t last = std::min(axis.size - 1, high / axis.stride);
    for (int64_t i = first; i <= last && found < enough && --steps >= 0; ++i) {
      visit(inner, low - i * axis.stride, high - i * axis.stride, position + i * axis.weight);
    }
  }
};

Cover::Cover(const Footprint& footprint, int64_t cell_size, int64_t budget)
    : cells_per_element_(footprint.element_size / cell_size), budget_(budget) {
  if (std::ranges::count(footprint.sizes, 0) > 0) return;

  int64_t weight = 1;
  for (size_t dim = footprint.sizes.size(); dim-- > 0;) {
    const int64_t size = footprint.sizes[dim];
    if (size == 1) continue;  // Its stride means nothing, and may be too large to multiply.
    if (footprint.strides[dim] == 0) {
      expanded_ = true;
    } else {
      axes_.push_back({footprint.strides[dim] * cells_per_element_, size, weight});
    }
    weight *= size;
  }
  std::ranges::sort(axes_, {},
                    [](const Axis& axis) { return std::pair(axis.stride, axis.weight); });
  accumulate(axes_);

  // An axis that steps along a run, and not past its end, just makes that run longer.
  runs_.push_back({1, cells_per_element_});
  for (const Axis& axis : axes_) {
    const auto run = std::ranges::find_if(runs_, [&](const Axis& candidate) {
      return axis.stride % candidate.stride == 0 &&
             axis.stride / candidate.stride <= candidate.size;
    });
    if (run == runs_.end()) {
      runs_.push_back({axis.stride, axis.size});
    } else {
      run->size += axis.stride / run->stride * (axis.size - 1);
    }
  }
  accumulate(runs_);
  for (size_t i = 1; i < runs_.size(); ++i) nested_ &= runs_[i].stride > runs_[i - 1].extent;

  begin_ = footprint.offset * cells_per_element_;
  end_ = begin_ + runs_.back().extent + 1;
}

void Cover::accumulate(std::vector<Axis>& axes) {
  int64_t extent = 0;
  int64_t divisor = 0;
  for (Axis& axis : axes) {
    axis.extent = extent += axis.stride * (axis.size - 1);
    axis.divisor = divisor = std::gcd(divisor, axis.stride);
  }
}

Mark Cover::at(int64_t cell) const {
  if (cell < begin_ || cell >= end_) return {};
  const int64_t within = cell % cells_per_element_;
  const int64_t target = cell - within - begin_;

  // Two hits would show a repeat. Going on finds the least position, unless over 32 land here.
  Search search{.steps = budget_, .enough = 32};
  search.visit(axes_, target, target, 0);
  if (search.found == 0) return {search.gave_up() ? Mark::kUndecided : Mark::kNone};
  if (within > 0) return {Mark::kContinued};
  if (search.found > 1 || expanded_) return {Mark::kRepeated, search.least_position};
  return search.gave_up() ? Mark{Mark::kUndecided} : Mark{Mark::kOnce, search.least_position};
}

Fill Cover::fill(int64_t from, int64_t to) const {
  if (to <= begin_ || from >= end_) return Fill::kEmpty;
  if (!nested_) return search_fill(from, to);
  const int64_t count = count_below(to) - count_below(from);
  if (count == 0) return Fill::kEmpty;
  return count == to - from ? Fill::kFully : Fill::kPartly;
}

// Nested runs are the digits of a number: read `cell` in them, and count the smaller numbers.
int64_t Cover::count_below(int64_t cell) const {
  int64_t block = 1;
  for (const Axis& run : runs_) block *= run.size;
  int64_t rest = std::max<int64_t>(cell - begin_, 0);
  int64_t count = 0;
  for (size_t i = runs_.size(); i-- > 0;) {
    const Axis& run = runs_[i];
    const int64_t digit = rest / run.stride;
    if (digit >= run.size) return count + block;
    block /= run.size;
    count += digit * block;
    rest -= digit * run.stride;
  }
  return count;
}

// Looks for one covered cell, and then for one hole.
Fill Cover::search_fill(int64_t from, int64_t to) const {
  Search search{.steps = budget_, .enough = 1};
  const auto lands_in = [&](int64_t low, int64_t high) {
    search.found = 0;
    search.visit(runs_, low, high, 0);
    return search.found > 0;
  };
  const int64_t low = from - begin_;
  const int64_t high = to - 1 - begin_;
  if (!lands_in(low, high)) return search.gave_up() ? Fill::kUndecided : Fill::kEmpty;
  if (from < begin_ || to > end_) return Fill::kPartly;

  // Away from both ends, the pattern repeats with the stride of the longest run.
  const auto length = [](const Axis& run) { return run.stride * (run.size - 1); };
  const Axis& longest = *std::ranges::max_element(runs_, {}, length);
  const int64_t repeats_from = std::max(low, runs_.back().extent - length(longest));
  for (int64_t cell = low; cell <= high; ++cell) {
    if (!lands_in(cell, cell)) return search.gave_up() ? Fill::kUndecided : Fill::kPartly;
    if (cell - repeats_from + 1 >= longest.stride) cell = std::max(cell, length(longest));
  }
  return Fill::kFully;
}

std::optional<std::vector<int64_t>> Cover::cells(int64_t limit) const {
  std::vector<int64_t> cells;
  if (begin_ < end_) cells.push_back(begin_);
  for (const Axis& run : runs_) {
    const int64_t inner = std::ssize(cells);
    if (run.size > limit / inner) return std::nullopt;
    for (int64_t i = inner; i < inner * run.size; ++i) {
      cells.push_back(cells[i - inner] + run.stride);
    }
  }
  return cells;
}

// Each run repeats a block, which the smaller runs make. The largest run that has two blocks in the
// window gives the period, which holds up to where one more block would lie on either side.
std::optional<Repeat> Cover::repeat_within(int64_t from, int64_t to) const {
  const Repeat blank = {1, from, to};
  if (to <= begin_ || from >= end_) return blank;
  if (!nested_) return std::nullopt;
  int64_t start = begin_;
  for (size_t i = runs_.size() - 1; i > 0; --i) {
    const Axis& run = runs_[i];
    const int64_t block_end = start + runs_[i - 1].extent + 1;
    const int64_t first = from < block_end ? 0 : (from - block_end) / run.stride + 1;
    const int64_t last = std::min(run.size - 1, (to - 1 - start) / run.stride);
    if (first > last) return blank;
    if (first < last) {
      const int64_t last_start = start + run.stride * (run.size - 1);
      return Repeat{run.stride, std::max(from, block_end - run.stride),
                    last_start + std::min(run.stride, to - last_start)};
    }
    start += first * run.stride;
  }
  return Repeat{1, std::max(from, start), std::min(to, start + run_length())};
}

}  // namespace tsh::interp

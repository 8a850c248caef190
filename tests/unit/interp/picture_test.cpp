#include "interp/explore/picture.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <random>

#include "interp/explore/picture_origin.h"
#include "interp/explore/picture_period.h"
#include "interp/explore/reports.h"
#include "interp/explore/text.h"
#include "runtime/core/context.h"
#include "runtime/core/tensor.h"
#include "runtime/ops/copy.h"
#include "tests/unit/catch.h"

namespace tsh::interp {
namespace {

using Random = std::mt19937_64;

int64_t pick(Random& random, int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random() % (high - low + 1));
}

Tensor bytes_on_meta(int64_t count) {
  return Tensor::allocate(contiguous_layout(DimVector{count}), Dtype::kUInt8, Device::kMeta,
                          kernels::Contents::kAnything);
}

Tensor view_of(const Tensor& root, const DimVector& sizes, const DimVector& strides, int64_t offset,
               Dtype dtype = Dtype::kUInt8) {
  return shallow_copy(root, Counter::kOwn, {SizesAndStrides(sizes, strides), offset}, dtype);
}

// Views of one storage that may be empty, repeat elements, interleave, or run past its end.
std::vector<Named> random_views(Random& random) {
  const int64_t scale = std::array{4, 30, 400}[random() % 3];
  const Tensor root = bytes_on_meta(pick(random, 0, 8 * scale));
  const bool mixed = random() % 2 == 0;
  std::vector<Named> views;
  for (int64_t count = pick(random, 1, 6); count > 0; --count) {
    DimVector sizes;
    DimVector strides;
    for (int64_t rank = pick(random, 0, 3); rank > 0; --rank) {
      sizes.push_back(pick(random, random() % 8 == 0 ? 0 : 1, std::ssize(sizes) == 0 ? scale : 4));
      strides.push_back(pick(random, 0, random() % 4 == 0 ? scale : 5));
    }
    const Dtype dtype = std::array{Dtype::kInt16, Dtype::kUInt8, Dtype::kInt64}[random() % 3];
    views.push_back(
        {std::string(pick(random, 1, 30), 'v'),
         view_of(root, sizes, strides, pick(random, 0, scale), mixed ? dtype : Dtype::kInt16)});
  }
  return views;
}

// For each byte that the tensor addresses, the positions that do so, in order.
using Positions = std::map<int64_t, std::vector<int64_t>>;

Positions enumerate(const Tensor& tensor) {
  Positions positions;
  for (int64_t position = 0; position < tensor.numel(); ++position) {
    int64_t element = tensor.offset();
    int64_t rest = position;
    for (int dim = tensor.rank(); dim-- > 0; rest /= tensor.size(dim)) {
      element += rest % tensor.size(dim) * tensor.stride(dim);
    }
    for (int64_t byte = 0; byte < tensor.element_size(); ++byte) {
      positions[element * tensor.element_size() + byte].push_back(position);
    }
  }
  return positions;
}

bool is_true(Mark mark, const Positions& positions, int64_t byte, int64_t element_size) {
  if (!positions.contains(byte)) return mark.kind == Mark::kNone;
  if (byte % element_size != 0) return mark.kind == Mark::kContinued;
  const std::vector<int64_t>& here = positions.at(byte);
  if (mark.kind != (here.size() == 1 ? Mark::kOnce : Mark::kRepeated)) return false;
  return here.size() < 32 ? mark.position == here.front()
                          : std::ranges::count(here, mark.position) == 1;
}

Fill true_fill(const Positions& positions, int64_t from, int64_t to) {
  const auto count = std::distance(positions.lower_bound(from), positions.lower_bound(to));
  return count == 0 ? Fill::kEmpty : count == to - from ? Fill::kFully : Fill::kPartly;
}

void check_cells(const Picture& picture, const std::vector<Positions>& truth) {
  for (const Band& band : picture.bands) {
    for (const Column& column : band.columns) {
      const int64_t byte = column.cell * picture.cell_size;
      REQUIRE(byte < picture.rows.front().tensor.storage().nbytes());
      int sharers = 0;
      for (size_t row = 0; row < truth.size(); ++row) {
        REQUIRE(
            is_true(column.marks[row], truth[row], byte, picture.rows[row].tensor.element_size()));
        if (!truth[row].contains(byte)) continue;
        REQUIRE(std::ranges::count(band.rows, row) == 1);
        ++sharers;
      }
      REQUIRE(column.shared == (sharers > 1 ? "×" + std::to_string(sharers) : ""));
    }
  }
}

void check_bins(const Picture& picture, const std::vector<Positions>& truth) {
  for (const Bins& bins : picture.bins) {
    for (size_t row = 0; row < truth.size(); ++row) {
      std::vector<Fill> expected;
      for (int64_t from = bins.begin; from < bins.end; from += bins.size) {
        expected.push_back(true_fill(truth[row], from * picture.cell_size,
                                     std::min(from + bins.size, bins.end) * picture.cell_size));
      }
      REQUIRE(bins.fills[row] == expected);
    }
  }
}

TEST_CASE("a picture agrees with enumerating the elements") {
  Random random(1);
  int binned = 0;
  int repeated = 0;
  for (int round = 0; round < 400; ++round) {
    CAPTURE(round);
    const std::vector<Named> views = random_views(random);
    std::vector<Positions> truth;
    for (const Named& view : views) truth.push_back(enumerate(view.tensor));
    const Picture picture = compose(views, {80, 3, 100}, Labels::kIndex).pictures.at(0);
    check_cells(picture, truth);
    check_bins(picture, truth);
    binned += !picture.bins.empty();
    repeated += picture.uses(Mark::kRepeated);
  }
  CHECK(binned > 50);
  CHECK(repeated > 50);
}

// Slices of a three-dimensional tensor, which mostly keep the whole of its first dimension.
std::vector<Named> random_slices(Random& random) {
  const DimVector whole = {pick(random, 1, 20), pick(random, 1, 12), pick(random, 2, 12)};
  const Layout packed = contiguous_layout(whole);
  const int64_t lead = random() % 2 == 0 ? 0 : pick(random, 1, 30);
  const Tensor root = bytes_on_meta(lead + packed.end_offset());
  std::vector<Named> views;
  for (int64_t count = pick(random, 1, 3); count > 0; --count) {
    DimVector sizes;
    DimVector strides;
    int64_t offset = lead;
    for (int dim = 0; dim < 3; ++dim) {
      const bool cut = pick(random, 0, 3) <= dim;
      const int64_t start = cut ? pick(random, 0, whole[dim] - 1) : 0;
      const int64_t step = cut ? pick(random, 1, 2) : 1;
      sizes.push_back(cut ? pick(random, 1, (whole[dim] - 1 - start) / step + 1) : whole[dim]);
      strides.push_back(packed.stride(dim) * step);
      offset += start * packed.stride(dim);
    }
    views.push_back({"v", view_of(root, sizes, strides, offset)});
  }
  return views;
}

TEST_CASE("a period repeats as often as it says") {
  Random random(4);
  int found = 0;
  int nested = 0;
  for (int round = 0; round < 1500; ++round) {
    CAPTURE(round);
    const std::vector<Named> views = round % 3 == 0 ? random_views(random) : random_slices(random);
    const int64_t length = views.front().tensor.storage().nbytes();
    std::vector<Cover> covers;
    covers.reserve(views.size());
    for (const Named& view : views) covers.emplace_back(view.tensor.footprint(), 1, 100);
    const std::vector<Period> periods = find_periods(covers, length);
    found += !periods.empty();
    nested += periods.size() > 1;
    for (const Period& period : periods) {
      REQUIRE((period.begin >= 0 && period.end() <= length));
      for (const Named& view : views) {
        const Positions truth = enumerate(view.tensor);
        int differences = 0;
        for (int64_t cell = period.begin + period.length; cell < period.end(); ++cell) {
          differences += truth.contains(cell) != truth.contains(cell - period.length);
        }
        REQUIRE(differences == 0);
      }
    }
  }
  CHECK(found > 300);
  CHECK(nested > 30);
}

TEST_CASE("a copy is made of the runs that it says") {
  Random random(5);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const Tensor source = random_slices(random).front().tensor;
    begin_operation("clone");
    const Tensor copy = clone(source, MemoryFormat::kContiguous);
    context.operation = {};
    const std::optional<CopyOrigin> origin = CopyOrigin::of(copy);
    if (!origin) {
      FAIL("the clone has no origin");
      continue;
    }
    const int64_t run = origin->run_length();
    REQUIRE(copy.numel() % run == 0);
    for (const auto& [element, positions] : enumerate(source)) {
      const int64_t position = positions.front();
      REQUIRE(origin->source_of(position) == element);
      REQUIRE(origin->source_of(position - position % run) == element - position % run);
    }
  }
}

TEST_CASE("a search that runs out says so instead of guessing") {
  Random random(2);
  int undecided_marks = 0;
  int undecided_fills = 0;
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const Tensor tensor = random_views(random).front().tensor;
    const Positions truth = enumerate(tensor);
    const Cover cover(tensor.footprint(), 1, pick(random, 0, 8));
    for (int question = 0; question < 20; ++question) {
      const int64_t from = pick(random, 0, cover.end());
      const int64_t to = from + pick(random, 1, 12);
      const Mark mark = cover.at(from);
      const Fill fill = cover.fill(from, to);
      undecided_marks += mark.kind == Mark::kUndecided;
      undecided_fills += fill == Fill::kUndecided;
      REQUIRE((fill == Fill::kUndecided || fill == true_fill(truth, from, to)));
      if (mark.kind == Mark::kRepeated) {
        REQUIRE(truth.at(from).size() > 1);
        REQUIRE(std::ranges::count(truth.at(from), mark.position) == 1);
      } else if (mark.kind != Mark::kUndecided) {
        REQUIRE(is_true(mark, truth, from, tensor.element_size()));
      }
    }
  }
  CHECK(undecided_marks > 50);
  CHECK(undecided_fills > 50);
}

TEST_CASE("a picture fits the terminal, and colour changes none of its text") {
  Random random(3);
  for (int round = 0; round < 200; ++round) {
    const std::vector<Named> views = round % 2 == 0 ? random_views(random) : random_slices(random);
    const auto width = static_cast<int>(pick(random, 40, 120));
    const std::string plain = draw_in_terminal(views, {width, false}, Labels::kIndex);
    CAPTURE(width, plain);
    for (const std::string_view line : split_lines(plain)) REQUIRE(display_width(line) <= width);

    std::string coloured = draw_in_terminal(views, {width, true}, Labels::kIndex);
    REQUIRE(coloured != plain);
    for (size_t at = 0; (at = coloured.find('\x1b', at)) != std::string::npos;) {
      coloured.erase(at, coloured.find('m', at) + 1 - at);
    }
    REQUIRE(coloured == plain);
  }
}

TEST_CASE("the largest storage is drawn without overflow") {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  const Tensor all = bytes_on_meta(kMax);
  const std::vector<Named> views = {{"all", all},
                                    {"ends", view_of(all, {2, 1}, {kMax - 1, kMax}, 0)},
                                    {"none", view_of(all, {0}, {kMax}, kMax, Dtype::kInt64)}};
  const Picture picture = compose(views, {80, 3, 100}, Labels::kIndex).pictures.at(0);
  const auto& fills = picture.bins.at(0).fills;
  CHECK(std::ranges::count(fills[0], Fill::kFully) == std::ssize(fills[0]));
  CHECK(std::ranges::count(fills[1], Fill::kPartly) == 2);
  const Column& last = picture.bands.back().columns.back();
  CHECK(last.cell == kMax - 1);
  CHECK(last.marks[0].position == kMax - 1);
  CHECK(last.marks[1].position == 1);
}

}  // namespace
}  // namespace tsh::interp

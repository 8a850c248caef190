// The order of a reduction.
//
// One dimension, as tight in memory as can be had, is read in dense lines. If it is reduced, each
// line folds into one total; if it is kept, a line folds into a row of totals. Either way a "group"
// of totals takes a sequence of lines, and that sequence is summed pairwise, so rounding error
// grows with its logarithm. Where groups are too few to keep threads busy, the sequence is cut into
// parts. The cuts depend on the layout alone, never on the number of threads.

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "kernels/common/element.h"
#include "kernels/common/interrupt.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/dense_loops.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/nest.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/reducers.h"

namespace tsh::kernels::cpu {
namespace {

// The plan's operands. The input leads, so that dimensions are ordered by its memory. The last has
// no data: its "byte offset" is an element's position within the reduced dimensions.
enum Operand : uint8_t { kInput, kOutput, kPosition };

constexpr int64_t kLineLength = Totals::kCapacity;
constexpr int64_t kShortLine = 16;
constexpr int64_t kLinesPerLeaf = 16;
constexpr int64_t kMaxParts = 32;

bool wants_position(Reduction reduction) {
  return reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
}

bool is_reduced(const Dimension& dim) { return dim.strides[kOutput] == 0; }

LoopPlan plan_reduction(Reduction reduction, const StridedView& output, const StridedView& input) {
  const size_t rank = input.sizes.size();
  std::array<int64_t, kMaxRank> position_strides;
  int64_t stride = wants_position(reduction) ? 1 : 0;
  for (size_t d = rank; d-- > 0;) {
    const bool reduced = output.sizes[d] == 1;
    position_strides[d] = reduced ? stride : 0;
    if (reduced) stride *= input.sizes[d];
  }
  const StridedView position = {
      nullptr, Dtype::kInt8, input.sizes, {position_strides.data(), rank}};
  return plan_loop(input, std::array{output, position});
}

// The tightest dimension that is long enough for vectors, or else the longest.
int choose_line(const LoopPlan& plan) {
  int longest = 0;
  for (int d = 0; d < plan.rank; ++d) {
    const Dimension& dim = plan.dims[d];
    if (dim.size >= kShortLine && dim.strides[kInput] != 0) return d;
    if (dim.size > plan.dims[longest].size) longest = d;
  }
  return longest;
}

class Reducing {
 public:
  Reducing(Reduction reduction, const StridedView& output, const StridedView& input)
      : reduction_(reduction),
        reducer_(reducer_for(reduction, input.dtype)),
        plan_(plan_reduction(reduction, output, input)) {
    const int line = choose_line(plan_);
    line_ = plan_.dims[line];
    for (int d = 0; d < plan_.rank; ++d) {
      const Dimension& dim = plan_.dims[d];
      Nest& nest = is_reduced(dim) ? lines_ : groups_;
      if (d == line) line_slot_ = nest.rank();
      nest.add(d == line ? in_blocks(dim, kLineLength) : dim);
      if (is_reduced(dim)) reduced_count_ *= dim.size;
    }
  }

  void run() const {
    const int64_t parts = part_count();
    if (parts == 1) {
      run_whole_groups();
    } else {
      run_in_parts(parts);
    }
    throw_if_interrupted();
  }

 private:
  int64_t part_count() const {
    if (plan_.count < 2 * kWorkPerThread) return 1;
    const int64_t pieces = std::min(kMaxParts, plan_.count / kWorkPerThread);
    return std::clamp<int64_t>(pieces / groups_.count(), 1, lines_.count());
  }

  void run_whole_groups() const {
    parallel_for(groups_.count(), plan_.count, [&](int64_t begin, int64_t end) {
      Totals totals;
      Cursor group(groups_, begin);
      for (int64_t i = begin; i < end && !is_interrupted(); ++i, group.advance()) {
        fold(totals, group, 0, lines_.count());
        finish(totals, group);
      }
    });
  }

  void run_in_parts(int64_t parts) const {
    const int64_t pieces = groups_.count() * parts;
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch every page.
    const auto totals = std::make_unique_for_overwrite<Totals[]>(pieces);
    parallel_for(pieces, plan_.count, [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t part = piece / groups_.count();
        fold(totals[piece], Cursor(groups_, piece % groups_.count()),
             start_of_share(lines_.count(), parts, part),
             start_of_share(lines_.count(), parts, part + 1));
      }
    });
    Cursor group(groups_, 0);
    for (int64_t first = 0; first < groups_.count(); ++first, group.advance()) {
      for (int64_t gap = groups_.count(); gap < pieces; gap *= 2) {
        for (int64_t piece = first; piece + gap < pieces; piece += 2 * gap) {
          reducer_.merge(totals[piece], totals[piece + gap], width_of(group));
        }
      }
      finish(totals[first], group);
    }
  }

  int64_t line_length(const Cursor& cursor) const {
    return block_length(line_.size, kLineLength, cursor.index(line_slot_));
  }

  int64_t width_of(const Cursor& group) const { return is_reduced(line_) ? 1 : line_length(group); }

  // Sets `totals` to the reduction of lines `begin` to `end`, or to anything once interrupted.
  void fold(Totals& totals, const Cursor& group, int64_t begin, int64_t end) const {
    if (end - begin <= kLinesPerLeaf) {
      fold_leaf(totals, group, begin, end);
    } else if (is_interrupted()) {
      reducer_.start(totals, width_of(group));
    } else {
      fold_halves(totals, group, begin, end);
    }
  }

  [[gnu::noinline]] void fold_halves(Totals& totals, const Cursor& group, int64_t begin,
                                     int64_t end) const {
    const int64_t middle = begin + divide_up(end - begin, 2 * kLinesPerLeaf) * kLinesPerLeaf;
    Totals later;
    fold(totals, group, begin, middle);
    fold(later, group, middle, end);
    reducer_.merge(totals, later, width_of(group));
  }

  [[gnu::noinline]] void fold_leaf(Totals& totals, const Cursor& group, int64_t begin,
                                   int64_t end) const {
    const auto [data, dtype, host_scalar] = plan_.operands[kInput];
    const int64_t step = line_.strides[kInput];
    const bool in_place = dtype == reducer_.reads && step == element_size(dtype);
    alignas(64) std::array<std::byte, kLineLength * sizeof(double)> buffer;
    reducer_.start(totals, width_of(group));
    Cursor line(lines_, begin);
    for (int64_t i = begin; i < end; ++i, line.advance()) {
      const int64_t length = line_length(is_reduced(line_) ? line : group);
      std::byte* values = data + group.offset(kInput) + line.offset(kInput);
      if (!in_place) {
        gather(buffer.data(), reducer_.reads, {values, step, 0}, dtype, {length, 1});
        values = buffer.data();
      }
      const int64_t position = line.offset(kPosition);
      if (is_reduced(line_)) {
        reducer_.fold_run(totals, values, length, {position, line_.strides[kPosition]});
      } else {
        reducer_.fold_row(totals, values, length, position);
      }
    }
  }

  void finish(Totals& totals, const Cursor& group) const {
    const auto [data, dtype, host_scalar] = plan_.operands[kOutput];
    const Plane output = {data + group.offset(kOutput), line_.strides[kOutput], 0};
    const Extent extent = {width_of(group), 1};
    if (wants_position(reduction_)) {
      scatter(output, dtype, reinterpret_cast<std::byte*>(totals.positions.data()), Dtype::kInt64,
              extent);
      return;
    }
    if (reduction_ == Reduction::kMean) {
      auto* sums = reinterpret_cast<double*>(totals.values.data());
      for (int64_t i = 0; i < extent.width; ++i) {
        // PyTorch divides a sum that it has rounded, and the last digit shows it.
        const double sum = dtype == Dtype::kFloat64 ? sums[i] : static_cast<float>(sums[i]);
        sums[i] = sum / static_cast<double>(reduced_count_);
      }
    }
    scatter(output, dtype, totals.values.data(), reducer_.accumulates, extent);
  }

  Reduction reduction_;
  Reducer reducer_;
  LoopPlan plan_;
  Dimension line_;
  int line_slot_ = 0;  // Where the line's blocks are: in `lines_` if reduced, else in `groups_`.
  int64_t reduced_count_ = 1;
  Nest groups_;
  Nest lines_;
};

void reduce_nothing(Reduction reduction, const StridedView& output) {
  double result = reduction == Reduction::kProduct || reduction == Reduction::kAll ? 1 : 0;
  if (reduction == Reduction::kMean) result = std::numeric_limits<double>::quiet_NaN();
  const StridedView scalar = {reinterpret_cast<std::byte*>(&result), Dtype::kFloat64, {}, {}};
  copy_elements(plan_loop(output, {&scalar, 1}));
}

}  // namespace

void reduce(Reduction reduction, const StridedView& output, const StridedView& input) {
  if (std::find(input.sizes.begin(), input.sizes.end(), 0) != input.sizes.end()) {
    reduce_nothing(reduction, output);
  } else {
    Reducing(reduction, output, input).run();
  }
}

}  // namespace tsh::kernels::cpu

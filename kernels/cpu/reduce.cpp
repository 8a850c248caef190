// The order of a reduction.
//
// The input is read in rectangles, with one side reduced and the other kept. Their lines run along
// a dimension as tight in memory as can be had, which may be either side. A "group" of totals, one
// for each element of the kept side, takes a sequence of rectangles. That sequence is summed
// pairwise, so rounding error grows with its logarithm. Where groups are too few to keep threads
// busy, it is also cut into parts. The cuts depend on the layout alone, never on the threads.

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/common/element.h"
#include "kernels/common/interrupt.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/dense_loops.h"
#include "kernels/cpu/nest.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/reducers.h"

namespace tsh::kernels::cpu {
namespace {

using enum reducing::Operand;

constexpr int64_t kLineLength = Totals::kCapacity;
constexpr int64_t kShortLine = 16;
constexpr int64_t kRectangleCount = 8 * kLineLength;

// How many terms are added one after another before sums are paired.
constexpr int64_t kChain = 16;

constexpr int64_t kMaxParts = 32;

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

// The kept dimensions or the reduced ones. One of them is a side of the rectangles.
struct Side {
  Dimension dim = {1, {}};
  int64_t block = 1;
  int slot = 0;  // Where in `nest` the blocks of `dim` are.
  Nest nest;

  // The side is dimension `chosen`, or the tightest if that is -1.
  void collect(const LoopPlan& plan, bool reduced, int chosen, int64_t block_size) {
    block = block_size;
    for (int d = 0; d < plan.rank; ++d) {
      if (is_reduced(plan.dims[d]) != reduced) continue;
      if (chosen < 0) chosen = d;
      if (d == chosen) {
        dim = plan.dims[d];
        slot = nest.rank();
      }
      nest.add(d == chosen ? in_blocks(dim, block) : plan.dims[d]);
    }
    if (nest.rank() == 0) nest.add(dim);
  }

  int64_t length(const Cursor& cursor) const {
    return block_length(dim.size, block, cursor.index(slot));
  }
};

class ReductionKernel {
 public:
  ReductionKernel(Reduction reduction, const StridedView& output, const StridedView& input)
      : reduction_(reduction),
        reducer_(reducer_for(reduction, input.dtype)),
        plan_(plan_reduction(reduction, output, input)) {
    const int line = choose_line(plan_);
    along_ = is_reduced(plan_.dims[line]);
    int64_t lines =
        std::min(kRectangleCount / std::min(plan_.dims[line].size, kLineLength), Totals::kCapacity);
    // Stay in memory order: finish one long line before starting on its neighbour.
    if (along_ && line == 0 && plan_.dims[0].size > kLineLength) lines = 1;
    if (!along_ && input.dtype == Dtype::kFloat64) {
      // Only float64 has no wider type to be summed in, and here each line is one more term.
      lines = kChain;
      rectangles_per_leaf_ = 1;
    }
    (along_ ? reduced_ : kept_).collect(plan_, along_, line, kLineLength);
    (along_ ? kept_ : reduced_).collect(plan_, !along_, -1, lines);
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
    return std::clamp<int64_t>(pieces / kept_.nest.count(), 1, reduced_.nest.count());
  }

  void run_whole_groups() const {
    parallel_for(kept_.nest.count(), plan_.count, [&](int64_t begin, int64_t end) {
      Totals totals;
      Cursor group(kept_.nest, begin);
      for (int64_t i = begin; i < end && !is_interrupted(); ++i, group.advance()) {
        fold(totals, group, 0, reduced_.nest.count());
        finish(totals, group);
      }
    });
  }

  void run_in_parts(int64_t parts) const {
    const int64_t pieces = kept_.nest.count() * parts;
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch every page.
    const auto totals = std::make_unique_for_overwrite<Totals[]>(pieces);
    parallel_for(pieces, plan_.count, [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t part = piece / kept_.nest.count();
        fold(totals[piece], Cursor(kept_.nest, piece % kept_.nest.count()),
             chunk_start(reduced_.nest.count(), parts, part),
             chunk_start(reduced_.nest.count(), parts, part + 1));
      }
    });
    Cursor group(kept_.nest, 0);
    for (int64_t first = 0; first < kept_.nest.count(); ++first, group.advance()) {
      for (int64_t gap = kept_.nest.count(); gap < pieces; gap *= 2) {
        for (int64_t piece = first; piece + gap < pieces; piece += 2 * gap) {
          reducer_.merge(totals[piece], totals[piece + gap], kept_.length(group));
        }
      }
      finish(totals[first], group);
    }
  }

  // Sets `totals` to the reduction of rectangles `begin` to `end`, or to anything once interrupted.
  void fold(Totals& totals, const Cursor& group, int64_t begin, int64_t end) const {
    if (end - begin <= rectangles_per_leaf_) {
      fold_leaf(totals, group, begin, end);
    } else if (is_interrupted()) {
      reducer_.start(totals, kept_.length(group));
    } else {
      fold_halves(totals, group, begin, end);
    }
  }

  [[gnu::noinline]] void fold_halves(Totals& totals, const Cursor& group, int64_t begin,
                                     int64_t end) const {
    const int64_t middle =
        begin + divide_up(end - begin, 2 * rectangles_per_leaf_) * rectangles_per_leaf_;
    Totals later;
    fold(totals, group, begin, middle);
    fold(later, group, middle, end);
    reducer_.merge(totals, later, kept_.length(group));
  }

  void fold_leaf(Totals& totals, const Cursor& group, int64_t begin, int64_t end) const {
    reducer_.start(totals, kept_.length(group));
    Cursor rectangle(reduced_.nest, begin);
    for (int64_t i = begin; i < end; ++i, rectangle.advance()) {
      std::byte* corner =
          plan_.operands[kInput].data + group.offset(kInput) + rectangle.offset(kInput);
      const Plane plane = {corner, reduced_.dim.strides[kInput], kept_.dim.strides[kInput]};
      const Extent extent = {reduced_.length(rectangle), kept_.length(group)};
      fold_rectangle(totals, along_ ? plane : plane.transposed(),
                     along_ ? extent : extent.transposed(), rectangle.offset(kPosition));
    }
  }

  // Not inlined, which keeps its buffer out of the recursion's frames.
  [[gnu::noinline]] void fold_rectangle(Totals& totals, const Plane& plane, Extent extent,
                                        int64_t position) const {
    const Dtype dtype = plan_.operands[kInput].dtype;
    const int64_t bytes = element_size(reducer_.reads);
    const int64_t position_step = reduced_.dim.strides[kPosition];
    const auto fold_lines = [&](const Plane& dense, int64_t y, int64_t height) {
      const Lines lines = {dense.data,
                           dense.pitch,
                           {extent.width, height},
                           along_ ? position : position + y * position_step,
                           position_step};
      along_ ? reducer_.fold_along(totals, y, lines) : reducer_.fold_across(totals, lines);
    };
    if (dtype == reducer_.reads && plane.step == bytes) {
      fold_lines(plane, 0, extent.height);
      return;
    }
    alignas(64) std::array<std::byte, kLineLength * sizeof(double)> buffer;
    const int64_t at_once = kLineLength / extent.width;
    for (int64_t y = 0; y < extent.height; y += at_once) {
      const Extent piece = {extent.width, std::min(at_once, extent.height - y)};
      pack_plane(buffer.data(), reducer_.reads, plane.from(0, y), dtype, piece);
      fold_lines(Plane::dense(buffer.data(), piece, bytes), y, piece.height);
    }
  }

  int64_t reduced_count() const {
    int64_t count = 1;
    for (int d = 0; d < plan_.rank; ++d)
      count *= is_reduced(plan_.dims[d]) ? plan_.dims[d].size : 1;
    return count;
  }

  void finish(Totals& totals, const Cursor& group) const {
    const auto [data, dtype, host_scalar] = plan_.operands[kOutput];
    const Plane output = {data + group.offset(kOutput), kept_.dim.strides[kOutput], 0};
    const Extent extent = {kept_.length(group), 1};
    if (wants_position(reduction_)) {
      unpack_plane(output, dtype, reinterpret_cast<std::byte*>(totals.positions.data()),
                   Dtype::kInt64, extent);
      return;
    }
    if (reduction_ == Reduction::kMean) {
      const auto count = static_cast<double>(reduced_count());
      auto* sums = reinterpret_cast<double*>(totals.values.data());
      for (int64_t i = 0; i < extent.width; ++i) sums[i] = mean_of(sums[i], count, dtype);
    }
    unpack_plane(output, dtype, totals.values.data(), reducer_.accumulates, extent);
  }

  Reduction reduction_;
  Reducer reducer_;
  LoopPlan plan_;
  bool along_;  // Lines run along the reduced side.
  int64_t rectangles_per_leaf_ = kChain;
  Side kept_;
  Side reduced_;
};

}  // namespace

void reduce(Reduction reduction, const StridedView& output, const StridedView& input) {
  if (!reduce_if_empty(backend(), reduction, output, input))
    ReductionKernel(reduction, output, input).run();
}

}  // namespace tsh::kernels::cpu

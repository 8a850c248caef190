#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/reduction.h"
#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

// A thread loads this many packs of this many elements before it uses any, to hide their latency.
inline constexpr int kBatchPacks = 4;
inline constexpr int kBatchLanes = 4;

// What reductions and scans compute in. It holds every value of T.
template <typename T>
using TotalOf =
    std::conditional_t<std::is_integral_v<T> || std::is_same_v<T, Bool>, int64_t, double>;

// Shares out a reduction. A team of threads within one block works for each output, taking its
// packs in turn. Where outputs are few, several teams do, and each leaves a part of the result.
struct TeamWalk {
  struct Seat {
    int64_t output;
    int64_t part;
    int member;
  };

  int64_t output_count;
  Nest outputs;
  PackWalk terms;  // Those of one output.
  int64_t part_count;
  Divider blocks_per_part;
  int team_size_log2;
  // Neighbouring threads read neighbouring memory: they are one team if that is reduced, and else
  // of neighbouring teams.
  bool teams_are_adjacent;

  TSH_HOST_DEVICE int team_size() const { return 1 << team_size_log2; }
  TSH_HOST_DEVICE int teams_per_block() const { return kBlockThreads >> team_size_log2; }
  TSH_HOST_DEVICE int member_distance() const { return teams_are_adjacent ? 1 : teams_per_block(); }

  TSH_HOST_DEVICE Seat seat_of(const Thread& thread) const {
    const auto [part, block] = blocks_per_part.divide(thread.block);
    const int64_t first = block * teams_per_block();
    const int i = thread.index;
    if (teams_are_adjacent) return {first + (i >> team_size_log2), part, i & (team_size() - 1)};
    return {first + (i & (teams_per_block() - 1)), part, (i << team_size_log2) / kBlockThreads};
  }
};

template <typename Total>
struct Partial {
  Total value;
  int64_t position;  // For argmax and argmin alone.
};

// The ways to join two partial results.
template <typename Join>
struct JoinValues {
  template <typename Total>
  TSH_HOST_DEVICE Partial<Total> identity() const {
    return {identity_of<Join, Total>(), 0};
  }

  template <typename Total>
  TSH_HOST_DEVICE Partial<Total> operator()(Partial<Total> a, Partial<Total> b) const {
    return {static_cast<Total>(Join{}(a.value, b.value)), 0};
  }
};

template <typename Join>
struct JoinPositions {
  template <typename Total>
  TSH_HOST_DEVICE Partial<Total> identity() const {
    return {identity_of<Join, Total>(), std::numeric_limits<int64_t>::max()};
  }

  template <typename Total>
  TSH_HOST_DEVICE Partial<Total> operator()(Partial<Total> a, Partial<Total> b) const {
    return beats<Join>(b.value, b.position, a.value, a.position) ? b : a;
  }
};

// Rounds each step to float32, so that a product overflows where PyTorch's does.
struct MultiplyInFloat32 : Multiply {
  TSH_HOST_DEVICE float operator()(double a, double b) const { return static_cast<float>(a * b); }
};

// Every reduction of every dtype whose TotalOf is Total. The operands are those of plan_reduction.
// With several parts, the output is an array of Partials by output and part; a second launch takes
// that as its input, and finds the positions in operand kPosition's data.
template <typename Total>
struct Reduce {
  static constexpr int kPhases = 3;
  static constexpr int kFanIn = 16;  // Two rounds of it join a whole block.
  using Shared = std::array<Partial<Total>, kBlockThreads>;
  using Batch = std::array<Packs, kBatchPacks>;
  using Values = std::array<Pack<Total, kBatchLanes>, kBatchPacks>;

  Operands operands;
  TeamWalk walk;
  Reduction reduction;
  Dtype dtype;  // Of the first launch's input.
  double term_count;

  TSH_HOST_DEVICE void run(const Thread& thread, int phase, Shared& totals) const {
    const TeamWalk::Seat seat = walk.seat_of(thread);
    if (seat.output >= walk.output_count) return;
    if (phase == 0) {
      totals[thread.index] = fold_terms(seat);
    } else if (phase == 1 && seat.member < kFanIn) {
      join_members(totals, thread.index, kFanIn, walk.team_size());
    } else if (phase == 2 && seat.member == 0) {
      join_members(totals, thread.index, 1, std::min(walk.team_size(), int{kFanIn}));
      store_result(seat, totals[thread.index]);
    }
  }

  template <typename Visitor>
  TSH_HOST_DEVICE void visit_join(Visitor visit) const {
    // clang-format off
    switch (reduction) {
      case Reduction::kSum:
      case Reduction::kMean: return visit(JoinValues<Add>{});
      case Reduction::kMax: return visit(JoinValues<Maximum>{});
      case Reduction::kMin: return visit(JoinValues<Minimum>{});
      case Reduction::kArgMax: return visit(JoinPositions<Maximum>{});
      case Reduction::kArgMin: return visit(JoinPositions<Minimum>{});
      case Reduction::kAny: return visit(JoinValues<LogicalOr>{});
      case Reduction::kAll: return visit(JoinValues<LogicalAnd>{});
      case Reduction::kProduct: break;
    }
    // clang-format on
    if constexpr (std::is_floating_point_v<Total>) {
      if (dtype != Dtype::kFloat64) return visit(JoinValues<MultiplyInFloat32>{});
    }
    visit(JoinValues<Multiply>{});
  }

  TSH_HOST_DEVICE Partial<Total> fold_terms(const TeamWalk::Seat& seat) const {
    const int64_t start = walk.outputs.locate(seat.output)[reducing::kInput];
    const std::byte* input = operands[reducing::kInput].data + start;
    const int64_t team = walk.team_size();
    Partial<Total> total;
    visit_join([&](auto join) { total = join.template identity<Total>(); });
    for (int64_t first = seat.part * team * kBatchPacks + seat.member;
         first < walk.terms.pack_count; first += walk.part_count * team * kBatchPacks) {
      Batch batch;
      TSH_UNROLL
      for (int i = 0; i < kBatchPacks; ++i) {
        batch[i] = walk.terms.locate<kBatchLanes>(first + i * team, input);
        batch[i].offsets[reducing::kInput] += start;
        if (first + i * team >= walk.terms.pack_count) batch[i].count = 0;
      }
      const Values values = load_batch(batch);
      visit_join([&](auto join) {
        TSH_UNROLL
        for (int i = 0; i < kBatchPacks; ++i) {
          TSH_UNROLL
          for (int lane = 0; lane < kBatchLanes; ++lane) {
            if (lane >= batch[i].count) continue;
            total = join(total, Partial<Total>{values[i][lane], position_of(batch[i], lane)});
          }
        }
      });
    }
    return total;
  }

  TSH_HOST_DEVICE Values load_batch(const Batch& batch) const {
    Values values{};
    visit_dtype(operands[reducing::kInput].dtype, [&]<typename T>(T) {
      if constexpr (std::is_same_v<TotalOf<T>, Total>) {
        std::array<Pack<T, kBatchLanes>, kBatchPacks> loaded;
        TSH_UNROLL
        for (int i = 0; i < kBatchPacks; ++i)
          loaded[i] = load<T, kBatchLanes>(batch[i].address(operands, reducing::kInput));
        TSH_UNROLL
        for (int i = 0; i < kBatchPacks; ++i) values[i] = convert_lanes<Total>(loaded[i]);
      }
    });
    return values;
  }

  TSH_HOST_DEVICE int64_t position_of(const Packs& packs, int lane) const {
    std::byte* stored = operands[reducing::kPosition].data;
    if (stored == nullptr) return packs.offset(reducing::kPosition, lane);
    return *reinterpret_cast<int64_t*>(stored + packs.offset(reducing::kInput, lane));
  }

  // Joins into totals[own] those of the members that come `step`, 2 * `step` and so on after it,
  // fewer than `end` places on.
  TSH_HOST_DEVICE void join_members(Shared& totals, int own, int step, int end) const {
    visit_join([&](auto join) {
      Partial<Total> total = totals[own];
      for (int i = step; i < end; i += step)
        total = join(total, totals[own + i * walk.member_distance()]);
      totals[own] = total;
    });
  }

  TSH_HOST_DEVICE void store_result(const TeamWalk::Seat& seat, Partial<Total> total) const {
    const Operand& output = operands[reducing::kOutput];
    if (walk.part_count > 1) {
      reinterpret_cast<Partial<Total>*>(output.data)[seat.output * walk.part_count + seat.part] =
          total;
      return;
    }
    std::byte* place = output.data + walk.outputs.locate(seat.output)[reducing::kOutput];
    if (wants_position(reduction)) return store_as(output.dtype, place, total.position);
    if constexpr (std::is_floating_point_v<Total>) {
      if (reduction == Reduction::kMean) total.value = mean_of(total.value, term_count, dtype);
    }
    store_as(output.dtype, place, total.value);
  }
};

}  // namespace tsh::kernels::cuda

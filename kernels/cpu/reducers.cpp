#include "kernels/cpu/reducers.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lanes.h"

namespace tsh::kernels::cpu {
namespace {

template <typename T>
T* values_of(Totals& totals) {
  return reinterpret_cast<T*>(totals.values.data());
}

template <typename T>
constexpr Isa kWidestFor = std::is_floating_point_v<T> ? Isa::kAvx512 : Isa::kAvx2;

// A maximum or minimum takes one instruction if it may drop a NaN, and four if it must keep it. So
// this drops NaNs, and detects them by also summing the values. It returns NaN if there may be one,
// and the caller then takes the exact path. `count` is at least kLanes.
template <typename Join, typename T>
T extreme_unless_nan(const T* values, int64_t count) {
  const auto join = [](T a, T b) {
    return (std::is_same_v<Join, Maximum> ? a < b : b < a) ? b : a;
  };
  std::array<T, kLanes> extremes;
  std::array<T, kLanes> sums = {};
  extremes.fill(identity_of<Join, T>());
  // The last group may overlap the one before it.
  for (int64_t done = 0; done < count; done += kLanes) {
    const T* group = values + std::min(done, count - kLanes);
    prefetch_ahead(group, kLanes);
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      extremes[lane] = join(extremes[lane], group[lane]);
      sums[lane] += group[lane];
    }
  }
  const T sum = join_pairwise(sums, std::plus());
  return is_nan(sum) ? sum : join_pairwise(extremes, join);
}

// Joins values of type T into totals of type Total.
template <typename Join, typename T, typename Total = T>
struct Fold {
  static constexpr Total kIdentity = identity_of<Join, Total>();

  static Total total_of(const T* values, int64_t count) {
    if constexpr (std::is_same_v<T, float> && std::is_same_v<Join, Add>)
      return sum_of_floats(values, count);
    if constexpr (std::is_floating_point_v<T> && TypeList<Maximum, Minimum>::kContains<Join>) {
      if (count >= kLanes) {
        if (const T extreme = extreme_unless_nan<Join>(values, count); !is_nan(extreme))
          return extreme;
      }
    }
    // A line of bytes is too short to overflow 32 bits, of which a vector holds more.
    using Partial = std::conditional_t<sizeof(T) == 1 && sizeof(Total) == 8, int32_t, Total>;
    const auto step = [=](Partial total, int64_t i) { return Join{}(total, Partial{values[i]}); };
    const auto look_ahead = [=](int64_t i) { prefetch_ahead(values + i, kLanes); };
    return fold_in_lanes(count, static_cast<Partial>(kIdentity), step, Join{}, look_ahead);
  }

  static void start(Totals& totals, int64_t count) {
    std::fill_n(values_of<Total>(totals), count, kIdentity);
  }

  static void fold_along(Totals& totals, int64_t first, const Lines& lines) {
    Total* total = values_of<Total>(totals) + first;
    for (int64_t y = 0; y < lines.extent.height; ++y) {
      total[y] = Join{}(total[y], total_of(lines.line<T>(y), lines.extent.width));
    }
  }

  template <int64_t Count>
  static void fold_lines(Total* total, Lines lines, int64_t first) {
    TSH_INDEPENDENT_ITERATIONS
    for (int64_t x = 0; x < lines.extent.width; ++x) {
      Total joined = total[x];
      for (int64_t y = 0; y < Count; ++y)
        joined = Join{}(joined, Total{lines.line<T>(first + y)[x]});
      total[x] = joined;
    }
  }

  // Several lines at once, so that totals are stored less often and more loads are in flight.
  static void fold_across(Totals& totals, const Lines& lines) {
    constexpr int64_t kAtOnce = 4;
    Total* total = values_of<Total>(totals);
    int64_t y = 0;
    for (; y + kAtOnce <= lines.extent.height; y += kAtOnce) fold_lines<kAtOnce>(total, lines, y);
    for (; y < lines.extent.height; ++y) fold_lines<1>(total, lines, y);
  }

  static void merge(Totals& totals, const Totals& others, int64_t count) {
    const Lines line = {others.values.data(), 0, {count, 1}, 0, 0};
    vectorized<Fold<Join, Total>::fold_across, kWidestFor<Total>>()(totals, line);
  }

  static Reducer reducer() {
    return {kDtypeOf<T>,
            kDtypeOf<Total>,
            start,
            vectorized<fold_along, kWidestFor<T>>(),
            vectorized<fold_across, kWidestFor<T>>(),
            merge};
  }
};

// Finds the position of the value that Join, Maximum or Minimum, would choose.
template <typename Join, typename T>
struct Search {
  static void offer(Totals& totals, int64_t i, T value, int64_t position) {
    T& best = values_of<T>(totals)[i];
    int64_t& best_position = totals.positions[i];
    const bool wins = beats<Join>(value, position, best, best_position);
    best = wins ? value : best;
    best_position = wins ? position : best_position;
  }

  static void start(Totals& totals, int64_t count) {
    Fold<Join, T>::start(totals, count);
    std::fill_n(totals.positions.begin(), count, std::numeric_limits<int64_t>::max());
  }

  static int32_t first_index_of(T value, const T* line, int32_t count) {
    int32_t first = count;
    for (int32_t x = 0; x < count; ++x) {
      const int32_t found = is_tie(line[x], value) ? x : count;
      first = found < first ? found : first;
    }
    return first;
  }

  // Two passes, since each vectorises and the second, which finds the place, is often not needed.
  static void fold_along(Totals& totals, int64_t first, const Lines& lines) {
    const auto width = static_cast<int32_t>(lines.extent.width);
    for (int64_t y = 0; y < lines.extent.height; ++y) {
      const int64_t i = first + y;
      const T extreme = Fold<Join, T>::total_of(lines.line<T>(y), width);
      if (!beats<Join>(extreme, lines.first_position, values_of<T>(totals)[i], totals.positions[i]))
        continue;
      const int64_t x = first_index_of(extreme, lines.line<T>(y), width);
      offer(totals, i, extreme, lines.first_position + x * lines.position_step);
    }
  }

  static void fold_across(Totals& totals, const Lines& lines) {
    const auto [width, height] = lines.extent;
    for (int64_t y = 0; y < height; ++y) {
      const T* line = lines.line<T>(y);
      const int64_t position = lines.first_position + y * lines.position_step;
      TSH_INDEPENDENT_ITERATIONS
      for (int64_t x = 0; x < width; ++x) offer(totals, x, line[x], position);
    }
  }

  static void merge(Totals& totals, const Totals& others, int64_t count) {
    const auto* row = reinterpret_cast<const T*>(others.values.data());
    TSH_INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; ++i) offer(totals, i, row[i], others.positions[i]);
  }

  static Reducer reducer() {
    return {kDtypeOf<T>,
            kDtypeOf<T>,
            start,
            vectorized<fold_along, kWidestFor<T>>(),
            vectorized<fold_across, kWidestFor<T>>(),
            vectorized<merge>()};
  }
};

template <typename Join, typename FloatTotal>
Reducer arithmetic_reducer(Dtype input) {
  if (input == Dtype::kFloat64) return Fold<Join, double>::reducer();
  if (is_floating(input)) return Fold<Join, float, FloatTotal>::reducer();
  return Fold<Join, int64_t>::reducer();
}

template <typename Join>
Reducer extreme_reducer(Dtype input, bool wants_position) {
  return visit_dtype(input, [&]<typename Element>(Element) {
    using T = std::conditional_t<std::is_class_v<Element>,
                                 std::conditional_t<sizeof(Element) == 1, uint8_t, float>, Element>;
    return wants_position ? Search<Join, T>::reducer() : Fold<Join, T>::reducer();
  });
}

// Some byte is nonzero if the largest is, and all are if the smallest is.
template <typename Join>
Reducer truth_reducer() {
  Reducer reducer = Fold<Join, uint8_t>::reducer();
  reducer.reads = Dtype::kBool;
  return reducer;
}

}  // namespace

Reducer reducer_for(Reduction reduction, Dtype input) {
  switch (reduction) {
    case Reduction::kSum:
    case Reduction::kMean:
      if (input == Dtype::kInt8) return Fold<Add, int8_t, int64_t>::reducer();
      if (element_size(input) == 1) return Fold<Add, uint8_t, int64_t>::reducer();
      return arithmetic_reducer<Add, double>(input);
    case Reduction::kProduct:  // In float32 it overflows where PyTorch's does.
      return arithmetic_reducer<Multiply, float>(input);
    case Reduction::kMax:
    case Reduction::kArgMax:
      return extreme_reducer<Maximum>(input, reduction == Reduction::kArgMax);
    case Reduction::kMin:
    case Reduction::kArgMin:
      return extreme_reducer<Minimum>(input, reduction == Reduction::kArgMin);
    case Reduction::kAny:
      return truth_reducer<Maximum>();
    case Reduction::kAll:
      break;
  }
  return truth_reducer<Minimum>();
}

}  // namespace tsh::kernels::cpu

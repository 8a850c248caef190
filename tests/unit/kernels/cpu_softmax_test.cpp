#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/cpu/cpu.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/cpu_settings.h"

namespace tsh::kernels::testing {
namespace {

// With one column, `line` is the last dimension. With more, it is each column of a matrix.
template <typename T>
std::vector<T> softmax_of(const std::vector<T>& line, int64_t columns, bool in_logs) {
  Random random(1);
  const int64_t length = std::ssize(line);
  const bool is_last = columns == 1;
  const Layout layout =
      is_last ? contiguous_layout({3, length}) : contiguous_layout({length, columns});
  const auto place = [&](int64_t i, int64_t copy) {
    return is_last ? std::vector{copy, i} : std::vector{i, copy};
  };
  const int64_t copies = is_last ? 3 : columns;
  GuardedTensor input(random, kDtypeOf<T>, layout);
  for (int64_t i = 0; i < length; ++i) {
    for (int64_t copy = 0; copy < copies; ++copy) input.set(place(i, copy), line[i]);
  }
  GuardedTensor output = run_every_way(
      GuardedTensor(random, kDtypeOf<T>, layout),
      [&](const StridedView& view) { cpu::softmax(view, input.view(), is_last ? 1 : 0, in_logs); });
  std::vector<T> results(line.size());
  for (int64_t i = 0; i < length; ++i) results[i] = output.get<T>(place(i, copies - 1));
  return results;
}

template <typename T>
void check_roundings(int length, int64_t columns, T lowest) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> line(length);
  long double total = 0;
  for (int i = 0; i < length; ++i) {
    line[i] = lowest * static_cast<T>(i) / static_cast<T>(length);
    total += std::exp(static_cast<long double>(line[i]));
  }
  const std::vector<T> shares = softmax_of(line, columns, false);
  const std::vector<T> logs = softmax_of(line, columns, true);
  const long double rounding = Limits::epsilon();
  for (int i = 0; i < length; ++i) {
    const long double share = std::exp(static_cast<long double>(line[i])) / total;
    const long double log = line[i] - std::log(total);
    // Doubles have no wider type to be summed in.
    const int most = std::is_same_v<T, float> ? 3 : 6;
    REQUIRE(std::abs(shares[i] - share) <= most * rounding * share + Limits::denorm_min());
    REQUIRE(std::abs(logs[i] - log) <= (most - 1) * rounding * (1 - log));
  }
}

TEST_CASE("softmax is within a few roundings of the exact value, down to subnormals") {
  for (const int length : {1, 2, 31, 256, 1003, 5000}) {
    for (const int64_t columns : {1, length < 100 ? 300 : 2}) {
      check_roundings(length, columns, -110.0F);
      check_roundings(length, columns, -760.0);
    }
  }
}

template <typename T>
void check_masks_and_nans(int64_t columns) {
  using Line = std::vector<T>;
  constexpr T kMask = -std::numeric_limits<T>::infinity();
  CHECK(softmax_of(Line{kMask, 7, 7}, columns, false) == Line{0, 0.5, 0.5});
  CHECK(softmax_of(Line{kMask, 7}, columns, true) == Line{kMask, 0});
  for (const Line& line :
       {Line{1, std::numeric_limits<T>::quiet_NaN()}, Line{1, -kMask}, Line{kMask, kMask}}) {
    for (const bool in_logs : {false, true})
      CHECK(std::ranges::all_of(softmax_of(line, columns, in_logs),
                                [](T x) { return std::isnan(x); }));
  }
}

TEST_CASE("softmax gives masked elements nothing, and spreads a NaN") {
  for (const int64_t columns : {1, 5}) {
    check_masks_and_nans<float>(columns);
    check_masks_and_nans<double>(columns);
  }
}

}  // namespace
}  // namespace tsh::kernels::testing

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/cpu/cpu.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/cpu_settings.h"

namespace tsh::kernels::testing {
namespace {

std::vector<float> softmax_of(const std::vector<float>& line, bool in_logs) {
  Random random(1);
  const Layout layout = contiguous_layout({std::ssize(line)});
  GuardedTensor input(random, Dtype::kFloat32, layout);
  for (int64_t i = 0; i < std::ssize(line); ++i) input.set({i}, line[i]);
  GuardedTensor output =
      run_every_way(GuardedTensor(random, Dtype::kFloat32, layout),
                    [&](const StridedView& view) { cpu::softmax(view, input.view(), in_logs); });
  std::vector<float> results(line.size());
  for (int64_t i = 0; i < std::ssize(line); ++i) results[i] = output.get<float>({i});
  return results;
}

TEST_CASE("softmax is within a few roundings of the exact value, down to subnormals") {
  using Limits = std::numeric_limits<float>;
  for (const int length : {1, 2, 31, 256, 1003, 5000}) {
    std::vector<float> line(length);
    double total = 0;
    for (int i = 0; i < length; ++i) {
      line[i] = -110.0F * static_cast<float>(i) / static_cast<float>(length);
      total += std::exp(double{line[i]});
    }
    const std::vector<float> shares = softmax_of(line, false);
    const std::vector<float> logs = softmax_of(line, true);
    for (int i = 0; i < length; ++i) {
      const double share = std::exp(double{line[i]}) / total;
      const double log = line[i] - std::log(total);
      REQUIRE(std::abs(shares[i] - share) <= 3 * Limits::epsilon() * share + Limits::denorm_min());
      REQUIRE(std::abs(logs[i] - log) <= 2 * Limits::epsilon() * (1 - log));
    }
  }
}

TEST_CASE("softmax gives masked elements nothing, and spreads a NaN") {
  constexpr float kMask = -std::numeric_limits<float>::infinity();
  CHECK(softmax_of({kMask, 7, 7}, false) == std::vector<float>{0, 0.5, 0.5});
  CHECK(softmax_of({kMask, 7}, true) == std::vector<float>{kMask, 0});
  for (const std::vector<float>& line :
       std::vector<std::vector<float>>{{1, std::nanf("")}, {1, -kMask}, {kMask, kMask}}) {
    for (const bool in_logs : {false, true})
      CHECK(std::ranges::all_of(softmax_of(line, in_logs), [](float x) { return std::isnan(x); }));
  }
}

}  // namespace
}  // namespace tsh::kernels::testing

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

// For x <= 0 or NaN. It stays in float32, of which a vector holds twice as many as of the doubles
// that FloatMath<Exp> needs to round correctly. Softmax rounds each result again in any case.
float exp_of_nonpositive(float x) {
  constexpr float kUnderflow = -104;
  constexpr float kRounder = 0x1.8p23F;   // Adding it leaves a whole number in the low bits.
  constexpr float kLn2High = 0x1.63p-1F;  // So short that its multiples are exact.
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  // Masks make this case common, and some processors are slow to underflow.
  const bool vanishes = x < kUnderflow;
  x = vanishes ? 0 : x;
  const float rounded = x * std::numbers::log2e_v<float> + kRounder;
  const float twos = rounded - kRounder;
  const float r = (x - twos * kLn2High) - twos * kLn2Low;
  const float square = r * r;
  const float tail =
      (1.0F / 2 + r * (1.0F / 6)) +
      square * ((1.0F / 24 + r * (1.0F / 120)) + square * (1.0F / 720 + r * (1.0F / 5040)));
  // Scaled in two steps, as 2^twos may be subnormal.
  const auto raised = std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) << 23) +
                                           std::bit_cast<uint32_t>(0x1p64F));
  return vanishes ? 0 : (1 + (r + square * tail)) * raised * 0x1p-64F;
}

// A NaN in the line is passed over here, but reaches every result through the total.
float largest_of(const float* line, int64_t length) {
  const auto larger = [](float a, float b) { return a < b ? b : a; };
  const auto step = [=](float largest, int64_t i) { return larger(largest, line[i]); };
  return fold_in_lanes(length, -std::numeric_limits<float>::infinity(), step, larger);
}

void softmax_line(float* output, const float* input, int64_t length) {
  const float largest = largest_of(input, length);
  TSH_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < length; ++i) output[i] = exp_of_nonpositive(input[i] - largest);
  const float scale = 1 / static_cast<float>(sum_of_floats(output, length));
  for (int64_t i = 0; i < length; ++i) output[i] *= scale;
}

void log_softmax_line(float* output, const float* input, int64_t length) {
  constexpr int64_t kBlock = 1024;
  const float largest = largest_of(input, length);
  double total = 0;
  for (int64_t first = 0; first < length; first += kBlock) {
    std::array<float, kBlock> powers;
    const int64_t count = std::min(kBlock, length - first);
    for (int64_t i = 0; i < count; ++i) powers[i] = exp_of_nonpositive(input[first + i] - largest);
    total += sum_of_floats(powers.data(), count);
  }
  const auto log = std::log(static_cast<float>(total));
  TSH_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < length; ++i) output[i] = (input[i] - largest) - log;
}

}  // namespace

void softmax(const StridedView& output, const StridedView& input, bool in_logs) {
  const auto normalize = in_logs ? vectorized<log_softmax_line, Isa::kAvx512>()
                                 : vectorized<softmax_line, Isa::kAvx512>();
  const int64_t length = output.sizes.back();
  const LoopPlan starts =
      plan_line_starts(output, input, static_cast<int>(output.sizes.size()) - 1);
  Nest nest;
  nest.add_from(starts, 0);
  parallel_for(nest.count(), nest.count() * length, [&](int64_t begin, int64_t end) {
    Cursor cursor(nest, begin);
    for (int64_t line = begin; line < end; ++line, cursor.advance()) {
      const Pointers at = cursor.pointers(starts);
      normalize(reinterpret_cast<float*>(at[0]), reinterpret_cast<const float*>(at[1]), length);
    }
  });
}

}  // namespace tsh::kernels::cpu

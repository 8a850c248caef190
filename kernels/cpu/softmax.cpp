#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/nest.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

// The elements that one pass takes: few enough to be still in the first-level cache for the next.
constexpr int64_t kBatch = 1024;
// Enough neighbouring columns for the hardware to prefetch each row of them.
constexpr int64_t kColumns = 256;

// e^x, for x <= 0 or NaN. FloatMath<Exp> computes in double to round correctly. This stays in
// float32, of which a vector holds twice as many, as softmax rounds each result again anyway.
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

// The same steps for a double, with the Taylor series up to r^13.
double exp_of_nonpositive(double x) {
  constexpr double kUnderflow = -746;
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  static constexpr auto kTerms = [] {
    std::array<double, 14> terms = {1};
    for (size_t n = 1; n < terms.size(); ++n) terms[n] = terms[n - 1] / static_cast<double>(n);
    return terms;
  }();
  const bool vanishes = x < kUnderflow;
  x = vanishes ? 0 : x;
  const double rounded = x * std::numbers::log2e + kRounder;
  const double twos = rounded - kRounder;
  const double r = (x - twos * kLn2High) - twos * kLn2Low;
  const double square = r * r;
  double tail = 0;
#pragma GCC unroll 6
  for (size_t n = kTerms.size() - 2; n >= 2; n -= 2)
    tail = tail * square + (kTerms[n] + r * kTerms[n + 1]);
  const auto raised = std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) << 52) +
                                            std::bit_cast<uint64_t>(0x1p64));
  return vanishes ? 0 : (1 + (r + square * tail)) * raised * 0x1p-64;
}

// A NaN is passed over here, but reaches every result through the total.
constexpr auto kLarger = [](auto a, auto b) { return a < b ? b : a; };

template <typename T>
T sum_of(const T* values, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return static_cast<T>(sum_of_floats(values, count));
  } else {
    return fold_in_lanes(
        count, T{0}, [=](T total, int64_t i) { return total + values[i]; }, std::plus());
  }
}

// Lines that follow one another in memory. Short ones are taken several at a time, so that the
// exponentials fill vectors.
template <typename T>
void normalize_lines(T* output, const T* input, Extent lines, bool in_logs) {
  const int64_t length = lines.width;
  for (int64_t y = 0; y < lines.height; ++y) {
    const T* line = input + y * length;
    const auto step = [=](T largest, int64_t i) { return kLarger(largest, line[i]); };
    const T largest = fold_in_lanes(length, -std::numeric_limits<T>::infinity(), step, kLarger);
    TSH_INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < length; ++i) output[y * length + i] = line[i] - largest;
    if (!in_logs) continue;
    double total = 0;
    for (int64_t first = 0; first < length; first += kBatch) {
      std::array<T, kBatch> powers;
      const int64_t count = std::min(kBatch, length - first);
      for (int64_t i = 0; i < count; ++i)
        powers[i] = exp_of_nonpositive(output[y * length + first + i]);
      total += sum_of(powers.data(), count);
    }
    const T log = std::log(static_cast<T>(total));
    for (int64_t i = 0; i < length; ++i) output[y * length + i] -= log;
  }
  if (in_logs) return;
  for (int64_t i = 0; i < lines.count(); ++i) output[i] = exp_of_nonpositive(output[i]);
  for (T* line = output; line != output + lines.count(); line += length) {
    const T scale = 1 / sum_of(line, length);
    for (int64_t i = 0; i < length; ++i) line[i] *= scale;
  }
}

// At most kColumns neighbouring columns, whose elements lie `pitch` apart. Here PyTorch divides by
// the total, where along a line it multiplies by the reciprocal.
template <typename T>
void normalize_columns(T* output, const T* input, Extent columns, int64_t pitch, bool in_logs) {
  const auto for_each = [=](auto visit) {
    for (int64_t y = 0; y < columns.height; ++y) {
      TSH_INDEPENDENT_ITERATIONS
      for (int64_t x = 0; x < columns.width; ++x) visit(x, y * pitch + x);
    }
  };
  std::array<T, kColumns> largest;
  std::array<double, kColumns> totals;
  std::array<T, kColumns> norms;
  std::fill_n(largest.begin(), columns.width, -std::numeric_limits<T>::infinity());
  std::fill_n(totals.begin(), columns.width, 0);
  for_each([&](int64_t x, int64_t at) { largest[x] = kLarger(largest[x], input[at]); });
  for_each([&](int64_t x, int64_t at) {
    totals[x] += output[at] = exp_of_nonpositive(input[at] - largest[x]);
  });
  for (int64_t x = 0; x < columns.width; ++x) norms[x] = static_cast<T>(totals[x]);
  if (!in_logs) return for_each([&](int64_t x, int64_t at) { output[at] /= norms[x]; });
  for (int64_t x = 0; x < columns.width; ++x) norms[x] = std::log(norms[x]);
  for_each([&](int64_t x, int64_t at) { output[at] = (input[at] - largest[x]) - norms[x]; });
}

template <typename T>
void softmax_of(const StridedView& output, const StridedView& input, int dim, bool in_logs) {
  const auto product = [](IntSpan sizes) {
    return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
  };
  const int64_t outer = product(input.sizes.first(dim));
  const int64_t length = input.sizes[dim];
  const int64_t inner = product(input.sizes.subspan(dim + 1));
  auto* to = reinterpret_cast<T*>(output.data);
  const auto* from = reinterpret_cast<const T*>(input.data);
  if (dim + 1 == std::ssize(input.sizes)) {
    const int64_t at_once = divide_up(kBatch, length);
    parallel_for(outer, outer * length, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; line += at_once) {
        vectorized<normalize_lines<T>, Isa::kAvx512>()(to + line * length, from + line * length,
                                                       {length, std::min(at_once, end - line)},
                                                       in_logs);
      }
    });
    return;
  }
  const int64_t blocks = divide_up(inner, kColumns);
  parallel_for(outer * blocks, outer * length * inner, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block / blocks * length * inner + block % blocks * kColumns;
      vectorized<normalize_columns<T>, Isa::kAvx512>()(
          to + first, from + first, {block_length(inner, kColumns, block % blocks), length}, inner,
          in_logs);
    }
  });
}

}  // namespace

void softmax(const StridedView& output, const StridedView& input, int dim, bool in_logs) {
  (input.dtype == Dtype::kFloat32 ? softmax_of<float> : softmax_of<double>)(output, input, dim,
                                                                            in_logs);
}

}  // namespace tsh::kernels::cpu

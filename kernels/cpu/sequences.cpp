#include "kernels/cpu/sequences.h"

#include <algorithm>
#include <cmath>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

template <typename Term>
void tabulate(std::byte* data, Dtype dtype, int64_t count, Term term) {
  visit_dtype(dtype, [&]<typename T>(T) {
    parallel_for(count, count, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) reinterpret_cast<T*>(data)[i] = convert<T>(term(i));
    });
  });
}

// Each half is measured from its own end, so that both ends are exact.
template <typename Real, typename Round>
void tabulate_from_both_ends(std::byte* data, Dtype dtype, int64_t count, Real first, Real last,
                             Round round) {
  const Real step = round(round(last - first) / round(static_cast<Real>(count - 1)));
  tabulate(data, dtype, count, [&](int64_t i) {
    const bool early = i < count / 2;
    const auto steps = round(static_cast<Real>(early ? i : i + 1 - count));
    if (is_16_bit_float(dtype)) return (early ? first : last) + round(step * steps);
    return std::fma(step, steps, early ? first : last);
  });
}

// PyTorch fills pairs of 32-byte vectors, each counted on from its rounded first element, and then
// the rest one by one. It shows: arange(-1, 1, 0.1) holds -2.9802e-09.
template <typename T, typename Real>
void count_by_vectors(std::byte* data, int64_t count, double start, double step) {
  constexpr int64_t kLanes = 32 / sizeof(T);
  constexpr bool kFused = !std::is_same_v<T, BFloat16>;
  const int64_t in_vectors = count - count % (2 * kLanes);
  const auto from = static_cast<Real>(start);
  const auto by = static_cast<Real>(step);
  parallel_for(count, count, [&](int64_t begin, int64_t end) {
    T* elements = reinterpret_cast<T*>(data);
    for (int64_t i = begin; i < end;) {
      const int64_t first = i < in_vectors ? i - i % kLanes : i;
      const int64_t stop = std::min(end, i < in_vectors ? first + kLanes : i + 1);
      const auto base = convert<Real>(convert<T>(std::fma(by, static_cast<Real>(first), from)));
      for (; i < stop; ++i) {
        const auto lane = static_cast<Real>(i - first);
        elements[i] = convert<T>(kFused ? std::fma(by, lane, base) : base + by * lane);
      }
    }
  });
}

}  // namespace

void count_integers(std::byte* data, Dtype dtype, int64_t count, int64_t start, int64_t step) {
  tabulate(data, dtype, count, [=](int64_t i) { return AddScaled()(start, step, i); });
}

void count_reals(std::byte* data, Dtype dtype, int64_t count, double start, double step) {
  if (dtype == Dtype::kFloat16) return count_by_vectors<Float16, float>(data, count, start, step);
  if (dtype == Dtype::kBFloat16) return count_by_vectors<BFloat16, float>(data, count, start, step);
  if (dtype == Dtype::kFloat32) return count_by_vectors<float, double>(data, count, start, step);
  count_by_vectors<double, double>(data, count, start, step);
}

void space_evenly(std::byte* data, Dtype dtype, int64_t count, double first, double last) {
  if (!is_floating(dtype) || dtype == Dtype::kFloat64) {
    return tabulate_from_both_ends(data, dtype, count, first, last,
                                   [](double value) { return value; });
  }
  tabulate_from_both_ends(data, dtype, count, static_cast<float>(first), static_cast<float>(last),
                          [=](float value) {
                            if (dtype == Dtype::kFloat16) return widen(to_float16(value));
                            return dtype == Dtype::kBFloat16 ? widen(to_bfloat16(value)) : value;
                          });
}

}  // namespace tsh::kernels::cpu

#pragma once

// Evenly spaced numbers, rounded as PyTorch rounds them on the CPU. Each rule's at<T>(i) gives
// element i of a tensor whose elements are T.

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"

namespace tsh::kernels {

struct CountedIntegers {
  int64_t start;
  int64_t step;

  template <typename T>
  TSH_HOST_DEVICE T at(int64_t i) const {
    return convert<T>(AddScaled()(start, step, i));
  }
};

// PyTorch's arange_kernel fills pairs of 32-byte vectors, each by adding steps to its rounded first
// element, and then the rest one by one. That rounding is why arange(-1, 1, 0.1) holds -2.9802e-09.
struct CountedReals {
  template <typename T>
  using Real = std::conditional_t<std::is_class_v<T>, float, double>;

  int64_t count;
  double start;
  double step;

  // Where element i is in its vector.
  template <typename T>
  TSH_HOST_DEVICE int64_t lane_of(int64_t i) const {
    constexpr int64_t kLanes = 32 / sizeof(T);
    return i < count - count % (2 * kLanes) ? i % kLanes : 0;
  }

  template <typename T>
  TSH_HOST_DEVICE T first_of_vector(int64_t i) const {
    return convert<T>(std::fma(Real<T>(step), Real<T>(i), Real<T>(start)));
  }

  template <typename T>
  TSH_HOST_DEVICE T counted_on(T first, int64_t lane) const {
    const auto base = convert<Real<T>>(first);
    if constexpr (std::is_same_v<T, BFloat16>) return convert<T>(base + float(step) * float(lane));
    return convert<T>(std::fma(Real<T>(step), Real<T>(lane), base));
  }

  template <typename T>
  TSH_HOST_DEVICE T at(int64_t i) const {
    const int64_t lane = lane_of<T>(i);
    return counted_on(first_of_vector<T>(i - lane), lane);
  }
};

// From `first` to `last`, both included. As in PyTorch's linspace_kernel, each half is measured
// from its own end, so that both ends are exact.
class EvenlySpaced {
 public:
  // `count` is at least 2.
  EvenlySpaced(Dtype dtype, int64_t count, double first, double last)
      : count_(count), first_(first), last_(last) {
    visit_dtype(dtype, [&]<typename T>(T) {
      step_ = round<T>(round<T>(Real<T>(last) - Real<T>(first)) / round<T>(Real<T>(count - 1)));
    });
  }

  template <typename T>
  TSH_HOST_DEVICE T at(int64_t i) const {
    const bool early = i < count_ / 2;
    const auto end = Real<T>(early ? first_ : last_);
    const auto steps = round<T>(Real<T>(early ? i : i + 1 - count_));
    if constexpr (std::is_class_v<T>) return convert<T>(end + round<T>(Real<T>(step_) * steps));
    return convert<T>(std::fma(Real<T>(step_), steps, end));
  }

 private:
  template <typename T>
  using Real = std::conditional_t<std::is_class_v<T> || std::is_same_v<T, float>, float, double>;

  template <typename T>
  TSH_HOST_DEVICE static Real<T> round(Real<T> value) {
    if constexpr (std::is_class_v<T>) return convert<float>(convert<T>(value));
    return value;
  }

  int64_t count_;
  double first_;
  double last_;
  double step_ = 0;
};

struct Sequence {
  std::variant<CountedIntegers, CountedReals, EvenlySpaced> rule;
};

}  // namespace tsh::kernels

#include "kernels/cpu/random.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/common/element.h"
#include "kernels/common/sequence.h"
#include "kernels/cpu/in_order.h"
#include "kernels/cpu/sequences.h"

namespace tsh::kernels::cpu {
namespace {

constexpr int64_t kNormalBlock = 16;

template <typename T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <typename Visitor>
void visit_floats(Dtype dtype, Visitor visitor) {
  visit_dtype(dtype, [&]<typename T>(T value) {
    if constexpr (is_floating(kDtypeOf<T>)) visitor(value);
  });
}

template <typename T, typename Draw>
void fill_with_draws(const LoopPlan& plan, Draw draw) {
  for_each_element(plan, [&](const Pointers& at) { element<T>(at[0]) = convert<T>(draw()); });
}

}  // namespace

uint64_t Generator::draw_64_bits() {
  const uint64_t high = engine_();
  return (high << 32) | engine_();
}

// In [0, 1), from as many low bits as the significand holds.
template <typename Real>
Real Generator::draw_unit() {
  constexpr uint64_t kRange = uint64_t{1} << std::numeric_limits<Real>::digits;
  const uint64_t bits = std::is_same_v<Real, double> ? draw_64_bits() : engine_();
  return static_cast<Real>(static_cast<int64_t>(bits % kRange)) / static_cast<Real>(kRange);
}

// Box and Muller's method, which gives two numbers at a time.
double Generator::draw_normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  const double angle = 2 * std::numbers::pi * draw_unit<double>();
  const double radius = std::sqrt(-2 * std::log1p(-draw_unit<double>()));
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

// PyTorch's normal_fill: Box-Muller on blocks, whose first half gives the radii and second the
// angles.
template <typename T>
void Generator::fill_normal_blocks(T* data, int64_t count, double mean, double deviation) {
  using Real = RealFor<T>;
  const auto fill_block = [&](T* block) {
    constexpr int64_t kHalf = kNormalBlock / 2;
    std::array<Real, kNormalBlock> units;
    for (Real& unit : units) unit = draw_unit<Real>();
    const auto scale = [&](Real value) {
      return convert<T>(std::fma(value, static_cast<Real>(deviation), static_cast<Real>(mean)));
    };
    for (int64_t i = 0; i < kHalf; ++i) {
      const Real radius = std::sqrt(-2 * std::log(1 - units[i]));
      const Real angle = 2 * std::numbers::pi_v<Real> * units[i + kHalf];
      block[i] = scale(radius * std::cos(angle));
      block[i + kHalf] = scale(radius * std::sin(angle));
    }
  };
  const int64_t rest = count % kNormalBlock;
  for (int64_t i = 0; i < count - rest; i += kNormalBlock) fill_block(data + i);
  if (rest == 0) return;
  // PyTorch draws for the leftover elements too, and then redraws the whole last block.
  if constexpr (!std::is_class_v<T>) {
    for (int64_t i = 0; i < rest; ++i) draw_unit<Real>();
  }
  fill_block(data + count - kNormalBlock);
}

void Generator::uniform(const StridedView& output, double low, double high) {
  visit_floats(output.dtype, [&]<typename T>(T) {
    using Real = RealFor<T>;
    const auto from = static_cast<Real>(low);
    const auto to = static_cast<Real>(high);
    fill_with_draws<T>(plan_loop(output), [&] {
      const Real value =
          low == 0 && high == 1 ? draw_unit<Real>() : std::fma(draw_unit<Real>(), to - from, from);
      // Rounding must not reach the excluded end.
      return convert<Real>(convert<T>(value)) == convert<Real>(convert<T>(to)) ? from : value;
    });
  });
}

void Generator::normal(const StridedView& output, double mean, double deviation, bool contiguous) {
  const LoopPlan plan = plan_loop(output);
  visit_floats(output.dtype, [&]<typename T>(T) {
    if (contiguous && plan.count >= kNormalBlock) {
      fill_normal_blocks(reinterpret_cast<T*>(output.data), plan.count, mean, deviation);
    } else {
      fill_with_draws<T>(plan, [&] { return std::fma(draw_normal(), deviation, mean); });
    }
  });
}

void Generator::integers(const StridedView& output, int64_t low, int64_t high) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  fill_integers(output, low, range, range >= uint64_t{1} << 28);
}

void Generator::natural_numbers(const StridedView& output, uint64_t greatest) {
  fill_integers(output, 0, greatest + 1, element_size(output.dtype) == 8);
}

void Generator::fill_integers(const StridedView& output, int64_t low, uint64_t range, bool wide) {
  visit_dtype(output.dtype, [&]<typename T>(T) {
    fill_with_draws<T>(plan_loop(output), [&] {
      return static_cast<int64_t>((wide ? draw_64_bits() : engine_()) % range +
                                  static_cast<uint64_t>(low));
    });
  });
}

void Generator::permutation(std::byte* data, Dtype dtype, int64_t count) {
  tabulate(data, dtype, count, {CountedIntegers{0, 1}});
  visit_width(element_size(dtype), [&]<typename T>(T) {
    T* values = reinterpret_cast<T*>(data);
    for (int64_t i = 0; i + 1 < count; ++i)
      std::swap(values[i], values[i + engine_() % (count - i)]);
  });
}

}  // namespace tsh::kernels::cpu

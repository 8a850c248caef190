#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// Draws the numbers that PyTorch's CPU generator draws after the same seed. Outputs have at least
// one element and are filled in storage order.
class Generator {
 public:
  explicit Generator(uint32_t seed) : engine_(seed) {}

  void uniform(const StridedView& output, double low, double high);
  // PyTorch uses normal_fill for a contiguous tensor of 16 or more elements, and else draws singly.
  void normal(const StridedView& output, double mean, double deviation, bool contiguous);
  void integers(const StridedView& output, int64_t low, int64_t high);
  void natural_numbers(const StridedView& output, uint64_t greatest);
  void permutation(std::byte* data, Dtype dtype, int64_t count);

 private:
  uint64_t draw_64_bits();
  void fill_integers(const StridedView& output, int64_t low, uint64_t range, bool wide);
  template <typename Real>
  Real draw_unit();
  double draw_normal();
  template <typename T>
  void fill_normal_blocks(T* data, int64_t count, double mean, double deviation);

  std::mt19937 engine_;
  std::optional<double> spare_normal_;
};

}  // namespace tsh::kernels::cpu

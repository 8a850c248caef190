#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/geometry/diophantine.h"

namespace tsh {

// A vector of a few doubles.
class RealVector {
 public:
  static constexpr size_t kMaxSize = 32;

  explicit RealVector(size_t size) : size_(size) {}

  size_t size() const { return size_; }
  double& operator[](size_t i) { return values_[i]; }
  double operator[](size_t i) const { return values_[i]; }

  // Values past the size are zero, so that these loops can run in whole SIMD registers.
  double dot(const RealVector& other) const {
    std::array<double, 4> sums{};
    for (size_t i = 0; i < size_; i += 4) {
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j) sums[j] += values_[i + j] * other[i + j];
    }
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }
  void add(double factor, const RealVector& other) {
    for (size_t i = 0; i < size_; i += 2) {
      const double even = values_[i] + factor * other[i];
      const double odd = values_[i + 1] + factor * other[i + 1];
      values_[i] = even;
      values_[i + 1] = odd;
    }
  }
  void scale(double factor) {
    for (size_t i = 0; i < size_; ++i) values_[i] *= factor;
  }

 private:
  std::array<double, kMaxSize> values_{};
  size_t size_;
};

// The points of the cube [-1, 1]^n that lie on some hyperplanes, as a dual simplex tableau.
class CubeSection {
 public:
  // Keeps the points y with normal . y = value. The normal is independent of the earlier ones.
  void intersect(const RealVector& normal, double value);

  // `direction` plus a combination of the normals. Any such vector v bounds direction . y on the
  // section, as v . y is at most the sum of |v[i]|; this one aims at the tightest upper bound.
  // Rounding, or a spent budget, can only loosen it.
  RealVector bounding_vector(RealVector direction, WorkBudget& budget);

 private:
  // weights . y = value. The weight of y[basic] is 1 here and 0 in the other rows.
  struct Row {
    RealVector weights;
    double value;
    size_t basic;
  };

  void pivot(Row& row, size_t column);

  std::vector<Row> rows_;
};

}  // namespace tsh

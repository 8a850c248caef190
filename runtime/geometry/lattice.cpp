#include "runtime/geometry/lattice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runtime/geometry/cube_section.h"

namespace tsh {
namespace {

// A basis vector moves ahead of another if that shrinks the squared height there to this fraction.
constexpr double kWorthMoving = 0.75;
// Widens each range, relative to the numbers it came from. That is 2^26 roundings, where a reduced
// basis of 32 vectors amplifies them little, and still tells apart the indices below 10^7.
constexpr double kSlack = 0x1p-27;
// Leaves room in Int128 for a sum of a few such numbers.
constexpr double kLargest = 0x1p120;

using IntVector = std::array<Int128, RealVector::kMaxSize>;

// The conversion from 128 bits is a library call, and seldom needed.
double to_double(Int128 x) {
  const auto narrow = static_cast<int64_t>(x);
  return narrow == x ? static_cast<double>(narrow) : static_cast<double>(x);
}

Int128 floor_divide(Int128 a, Int128 positive) { return a / positive - (a % positive < 0 ? 1 : 0); }

class Lattice {
 public:
  Lattice(std::span<Term> terms, WorkBudget& budget)
      : terms_(terms), budget_(budget), scales_(terms.size()), normal_(terms.size()) {
    basis_.reserve(terms.size());
    for (size_t i = 0; i < terms.size(); ++i) {
      scales_[i] = 2 / to_double(terms[i].bound);
      normal_[i] = to_double(terms[i].reach());
    }
    normal_.scale(1 / std::sqrt(normal_.dot(normal_)));
  }

  Answer solve(Int128 target) {
    // Takes in one term at a time. `unit` solves the terms so far for their gcd.
    IntVector unit{1};
    int64_t gcd = terms_[0].coefficient;
    for (size_t i = 1; i < terms_.size() && !failed_; ++i) {
      width_ = i + 1;
      const int64_t coefficient = terms_[i].coefficient;
      const auto [next_gcd, factor] = bezout(gcd, coefficient);
      IntVector zero = multiple(coefficient / next_gcd, unit);
      zero[i] = -(gcd / next_gcd);
      unit = multiple(factor, unit);
      unit[i] = (next_gcd - Int128{factor} * gcd) / coefficient;
      gcd = next_gcd;
      extend_basis(zero);
      if (!failed_) shorten(unit, basis_.size(), kOrigin);
    }
    if (failed_) return Answer::kUndecided;
    if (target % gcd != 0) return Answer::kNo;

    IntVector point = multiple(target / gcd, unit);
    shorten(point, basis_.size(), kCentre);
    return search(basis_.size() - 1, point, normal_, CubeSection());
  }

 private:
  // Where scaled coordinates are measured from: directions from the origin, points from the centre.
  static constexpr double kOrigin = 0;
  static constexpr double kCentre = 1;

  struct BasisVector {
    IntVector exact;
    RealVector scaled;
    // The part of `scaled` that is orthogonal to the earlier vectors is height * axis.
    RealVector axis;
    double height;
  };

  RealVector scaled(const IntVector& x, double from) const {
    RealVector y(terms_.size());
    for (size_t i = 0; i < width_; ++i) y[i] = to_double(x[i]) * scales_[i] - from;
    return y;
  }

  void add(IntVector& sum, Int128 factor, const IntVector& x) {
    for (size_t i = 0; i < width_; ++i) {
      Int128 product = 0;
      failed_ |= __builtin_mul_overflow(factor, x[i], &product);
      failed_ |= __builtin_add_overflow(sum[i], product, &sum[i]);
    }
  }

  IntVector multiple(Int128 factor, const IntVector& x) {
    IntVector product{};
    add(product, factor, x);
    return product;
  }

  Int128 to_integer(double whole) {
    if (std::abs(whole) < 0x1p62) return static_cast<int64_t>(whole);
    if (std::abs(whole) < kLargest) return static_cast<Int128>(whole);
    failed_ = true;
    return 0;
  }

  // Brings x near `from` with multiples of the first `count` basis vectors, and returns it scaled.
  RealVector shorten(IntVector& x, size_t count, double from) {
    RealVector y = scaled(x, from);
    while (true) {
      failed_ |= !budget_.spend(static_cast<int64_t>(count) + 1);
      const double before = y.dot(y);
      bool moved = false;
      for (size_t k = count; k-- > 0;) {
        const double layers = y.dot(basis_[k].axis) / basis_[k].height;
        if (std::abs(layers) <= 0.51) continue;
        const double steps = -std::rint(layers);
        add(x, to_integer(steps), basis_[k].exact);
        y.add(steps, basis_[k].scaled);
        moved = true;
      }
      if (!moved) return y;
      y = scaled(x, from);
      // A pass that cancels many digits leaves their rounding error for the next.
      if (failed_ || y.dot(y) >= before * 0x1p-40) return y;
    }
  }

  // Keeps the basis reduced.
  void extend_basis(const IntVector& added) {
    waiting_.push_back(added);
    while (!waiting_.empty() && !failed_) {
      IntVector x = waiting_.back();
      waiting_.pop_back();
      const RealVector y = shorten(x, basis_.size(), kOrigin);

      RealVector axis = y;
      std::array<double, RealVector::kMaxSize> along;
      for (size_t k = 0; k < basis_.size(); ++k) {
        along[k] = axis.dot(basis_[k].axis);
        axis.add(-along[k], basis_[k].axis);
      }
      double squared_height = axis.dot(axis);
      while (!basis_.empty()) {
        const BasisVector& last = basis_.back();
        const double part = along[basis_.size() - 1];
        if (squared_height + part * part >= kWorthMoving * last.height * last.height) break;
        squared_height += part * part;
        axis.add(part, last.axis);
        waiting_.push_back(last.exact);
        basis_.pop_back();
      }
      const double height = std::sqrt(squared_height);
      axis.scale(1 / height);
      basis_.push_back({x, y, axis, height});
    }
  }

  // A number of steps along basis vector `level`, forwards or backwards by `sign`, that no solution
  // in `section` exceeds. y is the scaled point that they start from.
  Int128 most_steps(size_t level, double sign, const RealVector& y, CubeSection& section) {
    const auto distance_allowed_by = [&](const RealVector& bound) {
      double on_cube = 0;
      for (size_t i = 0; i < bound.size(); ++i) on_cube += std::abs(bound[i]);
      return on_cube - bound.dot(y) + kSlack * on_cube * (1 + std::sqrt(y.dot(y)));
    };
    RealVector plain = basis_[level].axis;
    plain.scale(sign);
    // Only the multipliers are taken from the tableau, so its accumulated error cannot mislead.
    const RealVector proposed = section.bounding_vector(plain, budget_);
    RealVector tight = plain;
    tight.add(proposed.dot(normal_), normal_);
    for (size_t k = level + 1; k < basis_.size(); ++k) {
      tight.add(proposed.dot(basis_[k].axis), basis_[k].axis);
    }
    const double distance = std::min(distance_allowed_by(plain), distance_allowed_by(tight));
    return to_integer(std::floor(distance / basis_[level].height));
  }

  // Looks among `point` plus combinations of the basis vectors up to `level`. They lie in the
  // hyperplane of `section` that passes through `point` with the given normal.
  Answer search(size_t level, const IntVector& point, const RealVector& normal,
                CubeSection section) {
    if (failed_ || !budget_.spend(std::ssize(terms_))) return Answer::kUndecided;
    if (level == 0) return search_line(point);

    const RealVector y = scaled(point, kCentre);
    section.intersect(normal, normal.dot(y));
    const Int128 low = -most_steps(level, -1, y, section);
    const Int128 count = most_steps(level, 1, y, section) - low + 1;
    if (failed_) return Answer::kUndecided;
    for (Int128 i = 0; i < count; ++i) {
      IntVector next = point;
      add(next, low + from_middle(i, count), basis_[level].exact);
      const Answer answer = search(level - 1, next, basis_[level].axis, section);
      if (answer != Answer::kNo) return answer;
    }
    return Answer::kNo;
  }

  // Along the first basis vector, each bound limits the steps exactly.
  Answer search_line(const IntVector& point) {
    const IntVector& direction = basis_[0].exact;
    Int128 high = to_integer(kLargest / 2);
    Int128 low = -high;
    for (size_t i = 0; i < terms_.size(); ++i) {
      const Int128 below = point[i];
      const Int128 above = terms_[i].bound - point[i];
      if (direction[i] == 0) {
        if (below < 0 || above < 0) return Answer::kNo;
        continue;
      }
      const bool rises = direction[i] > 0;
      const Int128 step = rises ? direction[i] : -direction[i];
      low = std::max(low, -floor_divide(rises ? below : above, step));
      high = std::min(high, floor_divide(rises ? above : below, step));
      if (low > high) return Answer::kNo;
    }
    for (size_t i = 0; i < terms_.size(); ++i) terms_[i].value = point[i] + low * direction[i];
    return Answer::kYes;
  }

  std::span<Term> terms_;
  WorkBudget& budget_;
  RealVector scales_;
  RealVector normal_;  // of the equation's hyperplane, scaled
  std::vector<BasisVector> basis_;
  std::vector<IntVector> waiting_;  // out of the basis while it is being reduced
  size_t width_ = 1;                // the terms taken in so far
  bool failed_ = false;             // by overflow or for lack of budget
};

}  // namespace

Answer solve_on_lattice(std::span<Term> terms, Int128 target, WorkBudget& budget) {
  if (terms.size() > RealVector::kMaxSize) return Answer::kUndecided;
  return Lattice(terms, budget).solve(target);
}

}  // namespace tsh

#pragma once

// Bounded linear Diophantine equations:  sum of c[i] * x[i] = target,  low[i] <= x[i] <= high[i].
//
// Normal form. Measuring each unknown from its lower bound, or down from its upper bound where its
// coefficient is negative, gives c[i] > 0 and 0 <= x[i] <= u[i]. If c[j] = k * c[i] with
// k <= u[i] + 1, then x[i] + k * x[j] takes every value from 0 to u[i] + k * u[j], so the two terms
// merge into one. Contiguous dimensions and equal strides vanish this way.
//
// Cuts. Part the terms into P and Q. The sum s of P is a multiple of gcd(P) and at most P's reach
// (its largest sum), and the same holds for target - s and Q. That leaves s an arithmetic
// progression, and each of its members leaves two independent, shorter equations. With two terms
// every member is a solution. Slices of one tensor part between dimensions, where the progression
// has at most two members, however large the sizes and steps.
//
// Diagonals and different reshapes of one buffer may have no good cut. When a short search by cuts
// does not settle an equation, it goes to the method of lattice.h.

#include <array>
#include <cstdint>

#include "runtime/geometry/overlap.h"

namespace tsh {

__extension__ using Int128 = __int128;

// The steps that a query has left, shared by all the equations that it poses.
class WorkBudget {
 public:
  explicit WorkBudget(int64_t steps) : left_(steps) {}

  // Whether there were that many.
  bool spend(int64_t steps) {
    const bool enough = steps <= left_;
    left_ = enough ? left_ - steps : 0;
    return enough;
  }
  int64_t left() const { return left_; }

 private:
  int64_t left_;
};

// A term in normal form: coefficient * value, with coefficient > 0 and 0 <= value <= bound.
struct Term {
  Int128 bound;
  Int128 value;
  int64_t coefficient;
  int unknown;

  Int128 reach() const { return bound * coefficient; }
};

// gcd(a, b), and a factor with factor * a = gcd (mod b) and |factor| <= b. a and b are positive.
struct Bezout {
  int64_t gcd;
  int64_t factor;
};
Bezout bezout(int64_t a, int64_t b);

// The i-th of 0 to count - 1, going outwards from the middle, where solutions are densest.
inline Int128 from_middle(Int128 i, Int128 count) {
  return (count - 1) / 2 + (i % 2 == 0 ? -(i / 2) : i / 2 + 1);
}

// The target and the sum of all |c[i] * x[i]| stay below 2^100. Cuts use no heap memory.
class Equation {
 public:
  // Two indices, and the place within an element.
  static constexpr int kMaxUnknowns = 2 * kMaxRank + 1;

  explicit Equation(Int128 target) : target_(target) {}

  // Adds coefficient * x with low <= x <= high, and returns the number of x, counting from 0.
  int add_unknown(int64_t coefficient, int64_t low, int64_t high);

  // Call it once, after the last add_unknown.
  Answer solve(WorkBudget& budget);

  // After kYes. An unknown whose coefficient is 0 is at its lower bound.
  int64_t value(int unknown) const;

 private:
  struct Unknown {
    Int128 distance;  // of the solution from `origin`
    int64_t origin;
    bool descends;
  };
  // `absorbed` became part of the term of the unknown `into`, whose bound was `bound` until then.
  struct Merge {
    Term absorbed;
    Int128 bound;
    int64_t ratio;
    int into;
  };

  void merge_terms();
  void distribute_solution();

  Int128 target_;
  int unknown_count_ = 0;
  int term_count_ = 0;
  int merge_count_ = 0;
  // Uninitialised past their counts: clearing them would cost more than most solutions.
  std::array<Unknown, kMaxUnknowns> unknowns_;
  std::array<Term, kMaxUnknowns> terms_;
  std::array<Merge, kMaxUnknowns> merges_;
};

}  // namespace tsh

#include "runtime/geometry/diophantine.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/geometry/lattice.h"

namespace tsh {
namespace {

// What a set of terms can add up to: at most the multiples of `gcd` from 0 to `reach`.
struct Sums {
  Int128 reach;
  int64_t gcd;

  static Sums of(const Term& term) { return {term.reach(), term.coefficient}; }

  Sums operator+(const Sums& other) const {
    const Int128 total = reach + other.reach;
    return {total, gcd == 1 || other.gcd == 1 ? 1 : std::gcd(gcd, other.gcd)};
  }
};

// Parts terms[begin, end) from the rest.
struct Cut {
  size_t begin;
  size_t end;
  Sums part;
  Sums rest;

  // The least and greatest sum of the part that the reaches allow.
  Int128 low(Int128 target) const { return std::max<Int128>(0, target - rest.reach); }
  Int128 high(Int128 target) const { return std::min(target, part.reach); }
};

struct Progression {
  Int128 first;
  Int128 step;
  Int128 count;
};

// The sums s in range with s = 0 (mod part.gcd) and s = target (mod rest.gcd).
Progression candidate_sums(const Cut& cut, Int128 target) {
  const auto [common, inverse] = bezout(cut.part.gcd, cut.rest.gcd);
  if (target % common != 0) return {};
  const int64_t period = cut.rest.gcd / common;
  const Int128 step = Int128{cut.part.gcd} * period;
  const Int128 member = target / common % period * inverse % period * cut.part.gcd;
  const Int128 low = cut.low(target);
  const Int128 high = cut.high(target);
  const Int128 ahead = (member - low) % step;
  const Int128 first = low + (ahead < 0 ? ahead + step : ahead);
  return {first, step, first > high ? 0 : (high - first) / step + 1};
}

// Of the cuts that take off one term or all the terms below some coefficient, the one that promises
// the fewest candidates. `terms` ascend by coefficient.
Cut narrowest_cut(std::span<const Term> terms, Int128 target) {
  std::array<Sums, Equation::kMaxUnknowns + 1> from;
  from[terms.size()] = {};
  for (size_t i = terms.size(); i-- > 0;) from[i] = from[i + 1] + Sums::of(terms[i]);

  Cut best{};
  double fewest = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Cut& cut) {
    // The step is part.gcd * rest.gcd over the gcd of all terms, which is the same for every cut.
    const double candidates =
        static_cast<double>(cut.high(target) - cut.low(target)) /
        (static_cast<double>(cut.part.gcd) * static_cast<double>(cut.rest.gcd));
    if (candidates < fewest) {
      fewest = candidates;
      best = cut;
    }
  };
  Sums below{};
  for (size_t i = 0; i < terms.size(); ++i) {
    consider({i, i + 1, Sums::of(terms[i]), below + from[i + 1]});
    if (i >= 2 && i + 2 <= terms.size()) consider({0, i, below, from[i]});
    below = below + Sums::of(terms[i]);
  }
  return best;
}

// `terms` ascend by coefficient, before and after. Only kYes leaves their values meaningful.
Answer solve_by_cuts(std::span<Term> terms, Int128 target, WorkBudget& budget) {
  if (terms.empty()) return target == 0 ? Answer::kYes : Answer::kNo;
  if (terms.size() == 1) {
    Term& term = terms.front();
    term.value = target / term.coefficient;
    const bool fits = target >= 0 && term.value <= term.bound;
    return fits && term.value * term.coefficient == target ? Answer::kYes : Answer::kNo;
  }
  if (!budget.spend(std::ssize(terms))) return Answer::kUndecided;

  const Cut cut = narrowest_cut(terms, target);
  const Progression sums = candidate_sums(cut, target);
  const std::span<Term> moved = terms.first(cut.end);
  const std::span<Term> part = terms.first(cut.end - cut.begin);
  const std::span<Term> rest = terms.subspan(part.size());

  std::rotate(moved.begin(), moved.end() - std::ssize(part), moved.end());
  Answer answer = Answer::kNo;
  for (Int128 i = 0; i < sums.count && answer == Answer::kNo; ++i) {
    const Int128 sum = sums.first + sums.step * from_middle(i, sums.count);
    answer = solve_by_cuts(part, sum, budget);
    if (answer == Answer::kYes) answer = solve_by_cuts(rest, target - sum, budget);
  }
  std::rotate(moved.begin(), moved.begin() + std::ssize(part), moved.end());
  return answer;
}

Answer solve_normal_form(std::span<Term> terms, Int128 target, WorkBudget& budget) {
  const auto attempt = [&](auto method, int64_t steps) {
    steps = std::min(steps, budget.left());
    WorkBudget share(steps);
    const Answer answer = method(terms, target, share);
    budget.spend(steps - share.left());
    return answer;
  };
  // Enough to refute a carry between any two dimensions, and about the cost of reducing a lattice.
  const int64_t brief = 4 * std::ssize(terms) * std::ssize(terms);
  Answer answer = attempt(solve_by_cuts, brief);
  if (answer == Answer::kUndecided) answer = attempt(solve_on_lattice, budget.left() / 4 * 3);
  if (answer == Answer::kUndecided) answer = solve_by_cuts(terms, target, budget);
  return answer;
}

}  // namespace

Bezout bezout(int64_t a, int64_t b) {
  Bezout current{a, 1};
  Bezout next{b, 0};
  while (next.gcd != 0) {
    const int64_t quotient = current.gcd / next.gcd;
    current = std::exchange(
        next, {current.gcd - quotient * next.gcd, current.factor - quotient * next.factor});
  }
  return current;
}

int Equation::add_unknown(int64_t coefficient, int64_t low, int64_t high) {
  assert(unknown_count_ < kMaxUnknowns && low <= high);
  const bool descends = coefficient < 0;
  const int64_t origin = descends ? high : low;
  target_ -= Int128{coefficient} * origin;
  unknowns_[unknown_count_] = {0, origin, descends};
  if (coefficient != 0 && low < high) {
    terms_[term_count_++] = {Int128{high} - low, 0, descends ? -coefficient : coefficient,
                             unknown_count_};
  }
  return unknown_count_++;
}

Answer Equation::solve(WorkBudget& budget) {
  merge_terms();
  const Answer answer = solve_normal_form(std::span(terms_).first(term_count_), target_, budget);
  if (answer == Answer::kYes) distribute_solution();
  return answer;
}

int64_t Equation::value(int unknown) const {
  const auto& [distance, origin, descends] = unknowns_[unknown];
  return static_cast<int64_t>(descends ? origin - distance : origin + distance);
}

void Equation::merge_terms() {
  const std::span<Term> terms = std::span(terms_).first(term_count_);
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
    return std::pair(a.coefficient, a.unknown) < std::pair(b.coefficient, b.unknown);
  });
  term_count_ = 0;
  for (const Term& term : terms) {
    const std::span<Term> kept = terms.first(term_count_);
    const auto host = std::find_if(kept.begin(), kept.end(), [&](const Term& smaller) {
      return term.coefficient <= smaller.reach() + smaller.coefficient &&
             term.coefficient % smaller.coefficient == 0;
    });
    if (host == kept.end()) {
      terms[term_count_++] = term;
      continue;
    }
    const int64_t ratio = term.coefficient / host->coefficient;
    merges_[merge_count_++] = {term, host->bound, ratio, host->unknown};
    host->bound += term.bound * ratio;
  }
}

void Equation::distribute_solution() {
  for (int i = 0; i < term_count_; ++i) unknowns_[terms_[i].unknown].distance = terms_[i].value;
  for (int i = merge_count_; i-- > 0;) {
    const auto& [absorbed, bound, ratio, into] = merges_[i];
    Int128& total = unknowns_[into].distance;
    Unknown& unknown = unknowns_[absorbed.unknown];
    // Of the shares that work, take the one that keeps the unknown low: small indices read best.
    const Int128 least = std::max<Int128>(0, (total - bound + ratio - 1) / ratio);
    const Int128 most = std::min(absorbed.bound, total / ratio);
    unknown.distance = unknown.descends ? most : least;
    total -= unknown.distance * ratio;
  }
}

}  // namespace tsh

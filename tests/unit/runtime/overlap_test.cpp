#include "runtime/geometry/overlap.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <utility>

#include "runtime/geometry/lattice.h"
#include "tests/unit/catch.h"

namespace tsh {
namespace {

using Index = std::vector<int64_t>;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

struct Sample {
  Index sizes;
  Index strides;
  int64_t offset = 0;
  int64_t element_size = 1;

  Footprint footprint() const { return {sizes, strides, offset, element_size}; }

  bool contains(const Index& index) const {
    return std::equal(index.begin(), index.end(), sizes.begin(), sizes.end(),
                      [](int64_t i, int64_t size) { return 0 <= i && i < size; });
  }

  int64_t address(const Index& index) const {
    return std::inner_product(index.begin(), index.end(), strides.begin(), offset) * element_size;
  }

  // Of every element, in index order.
  Index addresses() const {
    Index all{offset * element_size};
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      Index longer;
      for (const int64_t start : all) {
        for (int64_t i = 0; i < sizes[dim]; ++i) {
          longer.push_back(start + i * strides[dim] * element_size);
        }
      }
      all = longer;
    }
    return all;
  }

  std::string text() const {
    using Catch::Detail::stringify;
    return stringify(sizes) + stringify(strides) + " + " + stringify(offset) + " of " +
           stringify(element_size);
  }
};

enum class Query : uint8_t { kAny, kSelf, kAcross };

bool share_byte(const Sample& a, int64_t in_a, const Sample& b, int64_t in_b) {
  return in_a < in_b + b.element_size && in_b < in_a + a.element_size;
}

// Asks the solver, and fails the test on a wrong witness. For kSelf, b is a.
Answer ask(Query query, const Sample& a, const Sample& b, int64_t budget = kOverlapBudget) {
  const auto [answer, first, second] =
      query == Query::kAny    ? find_overlap(a.footprint(), b.footprint(), budget)
      : query == Query::kSelf ? find_self_overlap(a.footprint(), budget)
                              : find_overlap_across_indices(a.footprint(), b.footprint(), budget);
  if (answer != Answer::kYes) return answer;
  const bool valid = a.contains(first) && b.contains(second) &&
                     share_byte(a, a.address(first), b, b.address(second)) &&
                     (query != Query::kSelf || first < second) &&
                     (query != Query::kAcross || first != second);
  if (!valid) FAIL("wrong witness for " << a.text() << " and " << b.text());
  return answer;
}

Answer brute_force(Query query, const Sample& a, const Sample& b) {
  const Index in_a = a.addresses();
  const Index in_b = b.addresses();
  for (size_t i = 0; i < in_a.size(); ++i) {
    for (size_t j = 0; j < in_b.size(); ++j) {
      if ((query == Query::kAny || i != j) && share_byte(a, in_a[i], b, in_b[j])) {
        return Answer::kYes;
      }
    }
  }
  return Answer::kNo;
}

// The standard fixes this generator's output, but not that of the distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (static_cast<uint64_t>(high - low) + 1));
  }
  bool one_in(int64_t n) { return between(1, n) == 1; }

  Index sizes() {
    Index result(between(0, 4));
    const int64_t largest = result.size() <= 2 ? 10 : 4;
    for (int64_t& size : result) size = one_in(40) ? 0 : between(1, largest);
    return result;
  }

  // Strides and offset are small combinations of 1 and `scale`, so that collisions stay common
  // however large that is.
  Sample layout(const Index& shape, int64_t scale) {
    Sample result{shape, {}, 0, int64_t{1} << between(0, 3)};
    const int64_t spread = one_in(2) ? 4 : 30;
    const auto distance = [&] {
      return between(0, 3) * (scale / result.element_size) + between(0, spread);
    };
    for (const int64_t size : shape) result.strides.push_back(size <= 1 ? kMax : distance());
    result.offset = distance();
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

// The largest scale lets a footprint end within a few percent of the limit.
constexpr int64_t kScales[] = {0, 64, 1000, 1'000'000'007, kMax / 58};

void compare_with_brute_force(Query query) {
  Random random(1);
  constexpr int kRounds = 10'000;
  int overlapping = 0;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t scale = kScales[round % std::size(kScales)];
    const Sample a = random.layout(random.sizes(), scale);
    Sample b = random.layout(query == Query::kAny ? random.sizes() : a.sizes, scale);
    if (query == Query::kSelf) b = a;
    if (query == Query::kAcross && random.one_in(2)) {
      // Nearly a, so that elements of equal index collide.
      const Sample other = std::exchange(b, a);
      for (size_t dim = 0; dim < a.sizes.size(); ++dim) {
        if (a.sizes[dim] > 1 && random.one_in(2)) {
          b.strides[dim] = other.strides[dim] * other.element_size / a.element_size;
        }
      }
    }
    const Answer expected = brute_force(query, a, b);
    if (ask(query, a, b) != expected) FAIL("wrong for " << a.text() << " and " << b.text());
    const Answer hurried = ask(query, a, b, round % 8);
    if (hurried != expected && hurried != Answer::kUndecided) {
      FAIL("wrong on a small budget for " << a.text() << " and " << b.text());
    }
    overlapping += expected == Answer::kYes ? 1 : 0;
  }
  CHECK(overlapping > kRounds / 20);
  CHECK(overlapping < kRounds - kRounds / 20);
}

TEST_CASE("find_overlap agrees with brute force") { compare_with_brute_force(Query::kAny); }

TEST_CASE("find_self_overlap agrees with brute force") { compare_with_brute_force(Query::kSelf); }

TEST_CASE("find_overlap_across_indices agrees with brute force") {
  compare_with_brute_force(Query::kAcross);
}

// Small layouts seldom get past the cuts, so the lattice is also tested by itself.
Answer ask_lattice(std::vector<Term> terms, Int128 target) {
  WorkBudget budget(5000);
  const Answer answer = solve_on_lattice(terms, target, budget);
  if (answer != Answer::kYes) return answer;
  for (const Term& term : terms) {
    if (term.value < 0 || term.value > term.bound) FAIL("a value is out of bounds");
    target -= term.value * term.coefficient;
  }
  if (target != 0) FAIL("the values do not solve the equation");
  return answer;
}

TEST_CASE("the lattice agrees with brute force") {
  Random random(3);
  int solvable = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t scale = kScales[round % std::size(kScales)] / 4;
    std::vector<Term> terms(random.between(2, 7));
    Sample sums;
    int64_t target = random.between(-2, 2);
    for (Term& term : terms) {
      sums.sizes.push_back(random.between(2, terms.size() <= 3 ? 12 : 3));
      sums.strides.push_back(random.between(0, 3) * scale + random.between(1, 40));
      term = {sums.sizes.back() - 1, 0, sums.strides.back()};
      target += random.between(0, sums.sizes.back() - 1) * term.coefficient;
    }
    const Answer expected = brute_force(Query::kAny, sums, {{}, {}, target});
    if (ask_lattice(terms, target) != expected) FAIL("wrong for " << sums.text() << ", " << target);
    solvable += expected == Answer::kYes ? 1 : 0;
  }
  CHECK(solvable > kRounds / 10);
  CHECK(solvable < kRounds - kRounds / 10);
}

TEST_CASE("rounding never hides a solution at a corner of huge bounds") {
  Random random(4);
  constexpr int kRounds = 1000;
  int found = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Term> terms(random.between(2, 8));
    Int128 target = 0;
    for (Term& term : terms) {
      const int64_t bits = random.between(0, 62);
      term.coefficient = random.between(1, int64_t{1} << bits);
      term.bound = random.between(1, int64_t{1} << random.between(0, 62 - bits));
      if (random.one_in(2)) target += term.reach();
    }
    const Answer answer = ask_lattice(terms, target);
    if (answer == Answer::kNo) FAIL("denied a solution in round " << round);
    found += answer == Answer::kYes ? 1 : 0;
  }
  CHECK(found > kRounds * 9 / 10);
}

TEST_CASE("views of 10^12 elements need few steps") {
  constexpr int64_t kSide = 1'000'000;
  constexpr int64_t kFew = 500;
  // x.diagonal()[::3] against x[1::3, ::2] and x[3::3, ::2]
  const Sample diagonal{{333'334}, {3 * (kSide + 1)}};
  CHECK(ask(Query::kAny, diagonal, {{333'333, 500'000}, {3 * kSide, 2}, kSide}, kFew) ==
        Answer::kNo);
  CHECK(ask(Query::kAny, diagonal, {{333'333, 500'000}, {3 * kSide, 2}, 3 * kSide}, kFew) ==
        Answer::kYes);
  // x.view(-1)[::9973] against x.view(-1)[1::99991]
  CHECK(ask(Query::kAny, {{100'270'731}, {9973}}, {{10'000'901}, {99'991}, 1}, kFew) ==
        Answer::kYes);
  // Slices of a diagonal and of its tensor, whose linear programme is barely feasible.
  CHECK(ask(Query::kAny, {{507, 995, 991}, {2, 1'013'921'830, 1013}, 2'025'835'894},
            {{338, 112, 456, 331}, {3, 5'019'415, 1'012'917'947, 3039}, 454'759'000},
            4 * kFew) == Answer::kYes);
  // y.diagonal(0, 0, 1) against y.diagonal(0, 0, 2), for y of 10^4 cubed: equal indices collide.
  const Sample rows{{10'000, 10'000}, {100'010'000, 1}};
  const Sample columns{{10'000, 10'000}, {100'000'001, 10'000}};
  CHECK(ask(Query::kAny, rows, columns, kFew) == Answer::kYes);
  CHECK(ask(Query::kAcross, rows, columns, 100 * kFew) == Answer::kNo);
}

TEST_CASE("the witness of a shift is its first collision") {
  const Sample right{{4, 3}, {4, 1}, 1, 4};
  const Sample left{{4, 3}, {4, 1}, 0, 4};
  const Overlap overlap = find_overlap_across_indices(right.footprint(), left.footprint());
  CHECK(overlap.first == Index{0, 0});
  CHECK(overlap.second == Index{0, 1});
}

TEST_CASE("overlap is exact for footprints that end at the limit of int64") {
  const Sample all{{kMax}, {1}};
  const Sample last{{}, {}, kMax - 1};
  const Sample ends{{2}, {kMax - 1}};
  const Sample inside{{kMax - 2}, {1}, 1};
  CHECK(ask(Query::kAny, all, last) == Answer::kYes);
  CHECK(ask(Query::kAny, ends, last) == Answer::kYes);
  CHECK(ask(Query::kAny, ends, inside) == Answer::kNo);
  CHECK(ask(Query::kAny, all, inside) == Answer::kYes);
  CHECK(ask(Query::kAny, {{kMax / 8}, {1}, 0, 8}, last) == Answer::kNo);
  CHECK(ask(Query::kAny, {{kMax / 8}, {1}, 0, 8}, {{}, {}, kMax - 8}) == Answer::kYes);
  CHECK(ask(Query::kAny, {{0, kMax}, {kMax, kMax}, kMax, 8}, all) == Answer::kNo);
  CHECK(ask(Query::kAcross, all, all) == Answer::kNo);
  CHECK(ask(Query::kAcross, all, {{kMax}, {0}}) == Answer::kYes);
  CHECK(ask(Query::kAcross, all, {{kMax}, {0}, kMax - 1}) == Answer::kYes);

  const Sample expanded{{kMax, kMax}, {0, 1}};
  CHECK(ask(Query::kSelf, expanded, expanded) == Answer::kYes);
  // Consecutive strides first meet after as many steps as their size.
  constexpr int64_t kStride = (int64_t{1} << 31) - 1;
  const Sample apart{{kStride + 1, kStride + 1}, {kStride, kStride + 1}};
  const Sample meeting{{kStride + 2, kStride + 1}, {kStride, kStride + 1}};
  CHECK(ask(Query::kSelf, apart, apart) == Answer::kNo);
  CHECK(ask(Query::kSelf, meeting, meeting) == Answer::kYes);
}

TEST_CASE("overlap handles the highest rank") {
  Sample even{Index(kMaxRank, 2), {}};
  for (int dim = 0; dim < kMaxRank; ++dim) even.strides.push_back(1000 + 2 * dim);
  Sample other = even;
  other.offset = 1;
  CHECK(ask(Query::kSelf, even, even) == Answer::kYes);
  CHECK(ask(Query::kAny, even, other) == Answer::kNo);
  other.strides.back() += 1;
  CHECK(ask(Query::kAny, even, other) == Answer::kYes);
  CHECK(ask(Query::kAcross, even, other) == Answer::kYes);
}

TEST_CASE("a hard subset sum is undecided on a small budget, never denied") {
  Random random(2);
  Sample subsets{Index(24, 2), {}};
  Sample sum;
  for (size_t dim = 0; dim < subsets.sizes.size(); ++dim) {
    subsets.strides.push_back(random.between(int64_t{1} << 30, int64_t{1} << 31));
    if (random.one_in(2)) sum.offset += subsets.strides.back();
  }
  CHECK(ask(Query::kAny, subsets, sum, 100) == Answer::kUndecided);
  CHECK(ask(Query::kSelf, subsets, subsets, 100) == Answer::kUndecided);
  for (int64_t budget = 1; budget < kOverlapBudget; budget *= 2) {
    CHECK(ask(Query::kAny, subsets, sum, budget) != Answer::kNo);
  }
}

}  // namespace
}  // namespace tsh

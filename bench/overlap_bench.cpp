// Times the overlap solver on seeded pairs of views of a tensor with about 10^12 elements.
// Usage: overlap_bench [pairs per family]

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/geometry/overlap.h"

namespace tsh {
namespace {

using Shape = std::vector<int64_t>;

struct View {
  Shape sizes;
  Shape strides;
  int64_t offset = 0;
  int64_t element_size = 4;

  Footprint footprint() const { return {sizes, strides, offset, element_size}; }
};

View contiguous(const Shape& sizes) {
  View view{sizes, Shape(sizes.size(), 1)};
  for (size_t dim = sizes.size(); dim-- > 1;)
    view.strides[dim - 1] = view.strides[dim] * sizes[dim];
  return view;
}

View stepped(View view, size_t dim, int64_t start, int64_t stop, int64_t step) {
  view.offset += start * view.strides[dim];
  view.sizes[dim] = (stop - start + step - 1) / step;
  view.strides[dim] *= step;
  return view;
}

// Makes random views, the same on every platform.
class Views {
 public:
  View base() { return contiguous(shapes_[below(std::ssize(shapes_))]); }

  // Slices and steps each dimension, then permutes them.
  View sliced(View view) {
    static constexpr int64_t kSteps[] = {1, 1, 2, 2, 3, 3, 4, 5, 7, 64, 997, 1000, 9973, 99991};
    for (size_t dim = 0; dim < view.sizes.size(); ++dim) {
      const int64_t size = view.sizes[dim];
      int64_t step = kSteps[below(std::ssize(kSteps))];
      if (step >= size && below(8) != 0) step = 1 + below(3);
      const int64_t start = below(below(4) == 0 ? size : std::min(step, size));
      const int64_t stop = below(4) == 0 ? size - below(size - start) : size;
      view = stepped(view, dim, start, stop, step);
    }
    return permuted(view);
  }

  // A few indices, spread over each dimension of a random shape of rank 6 to 12. Two such views
  // have about as many pairs of elements as the buffer has elements, where the answer is least
  // clear.
  View scattered() {
    Shape sizes(6 + below(7));
    const auto typical = std::llround(std::pow(1e12, 1.0 / static_cast<double>(sizes.size())));
    for (int64_t& size : sizes) size = typical * 3 / 4 + below(typical / 2 + 2);
    View view = contiguous(sizes);
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      const int64_t step = 2 + below(std::llround(1.5 * std::sqrt(sizes[dim])) - 1);
      view = stepped(view, dim, below(step), sizes[dim], step);
    }
    return view;
  }

  View permuted(View view) {
    for (int64_t dim = std::ssize(view.sizes); dim-- > 1;) {
      const int64_t other = below(dim + 1);
      std::swap(view.sizes[dim], view.sizes[other]);
      std::swap(view.strides[dim], view.strides[other]);
    }
    return view;
  }

  View diagonal(View view) {
    if (view.sizes.size() < 2) return view;
    view = permuted(view);
    const int64_t shift = below(std::min<int64_t>(3, view.sizes.back()));
    view.offset += shift * view.strides.back();
    view.sizes[0] = std::min(view.sizes[0], view.sizes.back() - shift);
    view.strides[0] += view.strides.back();
    view.sizes.pop_back();
    view.strides.pop_back();
    return view;
  }

  View unfolded(View view) {
    const int64_t dim = below(std::ssize(view.sizes));
    const int64_t window = 1 + below(std::min<int64_t>(view.sizes[dim], below(2) == 0 ? 8 : 5000));
    const int64_t step = 1 + below(2 * window);
    view.sizes.push_back(window);
    view.strides.push_back(view.strides[dim]);
    view.sizes[dim] = (view.sizes[dim] - window) / step + 1;
    view.strides[dim] *= step;
    return view;
  }

  // The same bytes as elements of 1, 2 or 4 bytes.
  View retyped(View view) {
    const int64_t parts = int64_t{1} << below(3);
    view.sizes.back() *= parts;
    view = contiguous(view.sizes);
    view.element_size /= parts;
    return view;
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() >> 1) % limit; }

  std::mt19937_64 engine_{1};
  std::vector<Shape> shapes_ = {{1'000'000'000'000},
                                Shape(2, 1'000'000),
                                Shape(3, 10'000),
                                Shape(4, 1000),
                                Shape(6, 100),
                                Shape(12, 10),
                                Shape(8, 32),
                                {999'983, 1'000'003},
                                {9973, 10'007, 10'009},
                                {997, 1009, 991, 1013},
                                {251, 257, 241, 263, 239},
                                {3, 333'333'331, 1001},
                                {21, 23, 19, 25, 17, 27, 22, 20, 24},
                                {7, 11, 13, 9, 10, 11, 7, 13, 9, 11, 12, 9}};
};

// The best of three runs, in nanoseconds a call.
template <typename Call>
double time_call(int repeats, const Call& call) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) call();
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count() / repeats);
  }
  return best;
}

using Pair = std::pair<View, View>;
using Query = Overlap (*)(const Footprint&, const Footprint&, int64_t);

void run_family(std::string_view name, int pairs, Query query,
                const std::function<Pair(Views&, const View&)>& make_pair) {
  Views views;
  std::vector<double> times;
  int overlapping = 0;
  int undecided = 0;
  for (int i = 0; i < pairs; ++i) {
    const Pair pair = make_pair(views, views.base());
    Answer answer{};
    const auto call = [&] {
      answer = query(pair.first.footprint(), pair.second.footprint(), kOverlapBudget).answer;
    };
    times.push_back(time_call(1, call) / 1000);
    overlapping += answer == Answer::kYes ? 1 : 0;
    undecided += answer == Answer::kUndecided ? 1 : 0;
  }
  std::sort(times.begin(), times.end());
  const auto slow = times.end() - std::lower_bound(times.begin(), times.end(), 1000.0);
  fmt::print("{:<22}{:>8}{:>10.2f}{:>9.1f}{:>9.1f}{:>10}{:>11}\n", name, overlapping,
             times[times.size() / 2], times[times.size() * 99 / 100], times.back(), slow,
             undecided);
}

void run_families(int pairs) {
  fmt::print("{} pairs of each family, in microseconds\n", pairs);
  fmt::print("{:<22}{:>8}{:>10}{:>9}{:>9}{:>10}{:>11}\n", "family", "overlap", "median", "99%",
             "worst", "over 1 ms", "undecided");
  run_family("slices", pairs, find_overlap,
             [](Views& v, const View& x) { return Pair{v.sliced(x), v.sliced(x)}; });
  run_family("slices of slices", pairs, find_overlap, [](Views& v, const View& x) {
    return Pair{v.sliced(v.sliced(x)), v.sliced(v.sliced(x))};
  });
  run_family("mixed element sizes", pairs, find_overlap, [](Views& v, const View& x) {
    return Pair{v.sliced(v.retyped(x)), v.sliced(v.retyped(x))};
  });
  run_family("diagonal and slice", pairs, find_overlap,
             [](Views& v, const View& x) { return Pair{v.sliced(v.diagonal(x)), v.sliced(x)}; });
  run_family("diagonals of slices", pairs, find_overlap, [](Views& v, const View& x) {
    return Pair{v.diagonal(v.sliced(x)), v.diagonal(v.sliced(x))};
  });
  run_family("unfolds", pairs, find_overlap, [](Views& v, const View& x) {
    return Pair{v.sliced(v.unfolded(x)), v.unfolded(v.sliced(x))};
  });
  run_family("different reshapes", pairs, find_overlap,
             [](Views& v, const View& x) { return Pair{v.sliced(x), v.sliced(v.base())}; });
  run_family("scattered reshapes", pairs, find_overlap,
             [](Views& v, const View&) { return Pair{v.scattered(), v.scattered()}; });
  run_family("reshaped diagonals", pairs, find_overlap, [](Views& v, const View& x) {
    return Pair{v.sliced(v.diagonal(x)), v.diagonal(v.sliced(v.unfolded(v.base())))};
  });
  run_family("across indices", pairs, find_overlap_across_indices, [](Views& v, const View& x) {
    Pair pair{v.sliced(x), v.permuted(v.sliced(x))};
    pair.second.offset = pair.first.offset;
    for (size_t dim = 0; dim < x.sizes.size(); ++dim) {
      pair.first.sizes[dim] = pair.second.sizes[dim] =
          std::min(pair.first.sizes[dim], pair.second.sizes[dim]);
    }
    return pair;
  });
  const Query self = [](const Footprint& a, const Footprint&, int64_t budget) {
    return find_self_overlap(a, budget);
  };
  run_family("self, unfolded", pairs, self, [](Views& v, const View& x) {
    return Pair{v.sliced(v.diagonal(v.unfolded(v.unfolded(x)))), x};
  });
}

void run_common_cases() {
  const auto report = [](std::string_view name, const auto& call) {
    fmt::print("{:<50}{:>6.0f} ns\n", name, time_call(100'000, call));
  };
  const auto report_pair = [&](std::string_view name, const View& a, const View& b) {
    report(name, [&] { find_overlap_across_indices(a.footprint(), b.footprint()); });
  };
  report_pair("4x4: x[0] and x[1]", {{4}, {1}, 0}, {{4}, {1}, 4});
  report_pair("4x4: x[:, 0] and x[:, 1]", {{4}, {4}, 0}, {{4}, {4}, 1});
  report_pair("4x4: x[:, :2] and x[:, 2:]", {{4, 2}, {4, 1}, 0}, {{4, 2}, {4, 1}, 2});
  report_pair("4x4: x and x", contiguous({4, 4}), contiguous({4, 4}));
  report_pair("4x4: x[:, 1:] and x[:, :-1]", {{4, 3}, {4, 1}, 1}, {{4, 3}, {4, 1}, 0});
  const View permuted{{3, 4, 2, 5}, {2, 240, 24, 48}};
  report("a sliced and permuted view of rank 4 with itself",
         [&] { find_self_overlap(permuted.footprint()); });
}

}  // namespace
}  // namespace tsh

int main(int argc, char** argv) {
  const long pairs = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 5000;
  if (argc > 2 || pairs < 1 || pairs > 1'000'000) {
    fmt::print(stderr, "usage: overlap_bench [pairs per family, 1 to 1000000]\n");
    return 2;
  }
  tsh::run_common_cases();
  tsh::run_families(static_cast<int>(pairs));
}

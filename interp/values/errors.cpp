#include "interp/values/errors.h"

#include <algorithm>
#include <cctype>
#include <vector>

namespace tsh::interp {
namespace {

// Wrong case is the likeliest typo, so it costs least, as in CPython's suggestions.c.
constexpr size_t kCaseCost = 1;
constexpr size_t kEditCost = 2;

size_t substitution_cost(unsigned char a, unsigned char b) {
  if (a == b) return 0;
  return std::tolower(a) == std::tolower(b) ? kCaseCost : kEditCost;
}

// Counts insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j * kEditCost;
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, previous);
    std::swap(previous, row);
    row[0] = i * kEditCost;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + kEditCost, row[j - 1] + kEditCost,
                         previous[j - 1] + substitution_cost(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + kEditCost);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view given, std::span<const std::string_view> candidates) {
  // A third of the name may be wrong; in a name of one or two letters, only the case.
  const size_t allowance = std::max(kCaseCost, given.size() / 3 * kEditCost);
  std::pair<size_t, std::string_view> best(allowance + 1, "");
  for (const std::string_view candidate : candidates) {
    const size_t gap =
        std::max(given.size(), candidate.size()) - std::min(given.size(), candidate.size());
    if (candidate == given || gap * kEditCost > allowance) continue;
    best = std::min(best, {edit_distance(given, candidate), candidate});
  }
  return best.second.empty() ? "" : fmt::format("\ndid you mean '{}'?", best.second);
}

}  // namespace tsh::interp

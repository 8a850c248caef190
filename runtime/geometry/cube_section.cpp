#include "runtime/geometry/cube_section.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace tsh {
namespace {

// Smaller weights and violations are ignored. Chasing them gives huge multipliers, and a bound that
// must be widened for rounding by more than it gained.
constexpr double kNegligible = 1e-7;

// A row's basic coordinate lies `excess` beyond the face `side` (1 or -1) of the cube. Moves the
// coordinates of `corner` that pull it back to their opposite faces, cheapest first, and returns
// the one that would pull too far. Without one, the section is empty.
std::optional<size_t> entering_column(const RealVector& weights, double side, double excess,
                                      const RealVector& costs, RealVector& corner) {
  std::array<double, RealVector::kMaxSize> prices;
  std::array<size_t, RealVector::kMaxSize> columns;
  size_t count = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    prices[count] = std::abs(costs[i]) / (std::abs(weights[i]) + kNegligible);
    columns[count] = i;
    count += side * weights[i] * corner[i] < -kNegligible ? 1 : 0;
  }
  while (count > 0) {
    const size_t cheapest =
        std::min_element(prices.begin(), prices.begin() + count) - prices.begin();
    const size_t column = columns[cheapest];
    excess -= 2 * std::abs(weights[column]);
    if (excess <= kNegligible) return column;
    corner[column] = -corner[column];
    --count;
    prices[cheapest] = prices[count];
    columns[cheapest] = columns[count];
  }
  return std::nullopt;
}

}  // namespace

void CubeSection::intersect(const RealVector& normal, double value) {
  Row added{normal, value, 0};
  for (const Row& row : rows_) {
    const double factor = -added.weights[row.basic];
    added.weights.add(factor, row.weights);
    added.value += factor * row.value;
  }
  size_t largest = 0;
  for (size_t i = 1; i < normal.size(); ++i) {
    if (std::abs(added.weights[i]) > std::abs(added.weights[largest])) largest = i;
  }
  if (std::abs(added.weights[largest]) > kNegligible) pivot(rows_.emplace_back(added), largest);
}

RealVector CubeSection::bounding_vector(RealVector direction, WorkBudget& budget) {
  for (const Row& row : rows_) direction.add(-direction[row.basic], row.weights);
  // The best corner for the coordinates that are free, and zero for those that the rows determine.
  RealVector corner(direction.size());
  for (size_t i = 0; i < corner.size(); ++i) corner[i] = std::copysign(1.0, direction[i]);
  for (const Row& row : rows_) corner[row.basic] = 0;

  // The limit on pivots stands in for a rule against cycling.
  for (size_t pivots = 0; pivots < 2 * corner.size() && budget.spend(std::ssize(rows_)); ++pivots) {
    Row* worst = nullptr;
    double outside = 1 + kNegligible;
    for (Row& row : rows_) {
      const double coordinate = row.value - row.weights.dot(corner);
      if (std::abs(coordinate) > std::abs(outside)) {
        worst = &row;
        outside = coordinate;
      }
    }
    if (worst == nullptr) break;
    const double side = std::copysign(1.0, outside);
    const std::optional<size_t> column =
        entering_column(worst->weights, side, std::abs(outside) - 1, direction, corner);
    if (!column) {
      // This row alone shows the section empty: the more of it, the lower the bound.
      direction.add(side / kNegligible, worst->weights);
      break;
    }
    corner[worst->basic] = side;
    corner[*column] = 0;
    pivot(*worst, *column);
    direction.add(-direction[*column], worst->weights);
  }
  return direction;
}

void CubeSection::pivot(Row& row, size_t column) {
  const double inverse = 1 / row.weights[column];
  row.weights.scale(inverse);
  row.weights[column] = 1;
  row.value *= inverse;
  row.basic = column;
  for (Row& other : rows_) {
    if (&other == &row) continue;
    const double factor = -other.weights[column];
    other.weights.add(factor, row.weights);
    other.value += factor * row.value;
  }
}

}  // namespace tsh

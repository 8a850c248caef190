#include "runtime/ops/factors.h"

#include "runtime/base/error.h"

namespace tsh {
namespace {

IntSpan batch_sizes(const Layout& matrices) { return matrices.sizes().first(matrices.rank() - 2); }

}  // namespace

Factors::Factors(const Tensor& left, const Tensor& right)
    : a(left.layout(), 0), b(right.layout(), 0) {
  if (left.rank() == 0 || right.rank() == 0) {
    throw RuntimeError(
        "a matrix product needs dimensions on both sides, but got sizes {} and {}\nhelp: use * to "
        "scale",
        tuple_text(left.sizes()), tuple_text(right.sizes()));
  }
  if (left.rank() == 1) a.insert(0, 1, 0);
  if (right.rank() == 1) b.push_back(1, 0);
  if (a.size(a.rank() - 1) != b.size(b.rank() - 2)) {
    throw RuntimeError(
        "cannot multiply sizes {} by {}: the inner sizes {} and {} differ\n.mT "
        "transposes a matrix, and * multiplies element by element",
        tuple_text(left.sizes()), tuple_text(right.sizes()), a.size(a.rank() - 1),
        b.size(b.rank() - 2));
  }

  sizes = batch = broadcast_sizes(batch_sizes(a), batch_sizes(b));
  if (left.rank() > 1) sizes.push_back(rows());
  if (right.rank() > 1) sizes.push_back(columns());
}

}  // namespace tsh

#include "runtime/ops/einsum.h"

#include <vector>

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/contractions.h"
#include "runtime/ops/einsum_equation.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

[[noreturn]] void refuse_axis_sizes(std::string_view name, int64_t one, int64_t another,
                                    const Tensor& operand) {
  throw RuntimeError(
      "einsum needs one size for {}, but it is {}, and then {} in the operand of sizes {}\nhelp: "
      "give the two dimensions different letters",
      name, one, another, tuple_text(operand.sizes()));
}

// A view with one dimension for each axis. A letter that stands twice picks a diagonal.
Tensor along_all_axes(const Tensor& operand, IntSpan axes, const EinsumEquation& equation) {
  constexpr int64_t kAbsent = -1;
  DimVector dim_of_axis(equation.axis_names.size(), kAbsent);
  Tensor result = operand;
  int next = 0;
  for (const int64_t axis : axes) {
    const int64_t earlier = dim_of_axis[axis];
    if (earlier == kAbsent) {
      dim_of_axis[axis] = next++;
      continue;
    }
    const int64_t size = result.sizes()[earlier];
    if (size != result.size(next))
      refuse_axis_sizes(equation.axis_names[axis], size, result.size(next), operand);
    result = movedim(diagonal(result, 0, earlier, next), DimVector{-1}, DimVector{earlier});
  }
  for (int64_t& dim : dim_of_axis) {
    if (dim == kAbsent) result = unsqueeze(result, dim = next++);
  }
  return permute(result, dim_of_axis);
}

// The sum of left * right over `summed`, whose axes are kept with size 1, as one bmm.
Tensor sum_of_products(Tensor left, Tensor right, IntSpan summed) {
  if (summed.empty()) return left * right;
  DimVector batch;
  DimVector rows;
  DimVector columns;
  for (int axis = 0; axis < left.rank(); ++axis) {
    if (std::ranges::count(summed, axis) > 0) continue;
    (left.size(axis) == 1 ? columns : right.size(axis) == 1 ? rows : batch).push_back(axis);
  }
  // If all the columns' axes come first, the transposed product lies in the result's order.
  if (!rows.empty() && !columns.empty() && columns[columns.size() - 1] < rows[0]) {
    std::swap(left, right);
    std::swap(rows, columns);
  }
  const auto count = [](const Tensor& side, IntSpan axes) {
    int64_t product = 1;
    for (const int64_t axis : axes) product = checked_mul(product, side.sizes()[axis]);
    return product;
  };
  const DimVector order = concatenated({batch, rows, summed, columns});
  const int64_t depth = count(left, summed);
  const Tensor a = as_factor(left, order, DimVector{count(left, batch), count(left, rows), depth});
  const Tensor b = as_factor(right, concatenated({batch, summed, columns, rows}),
                             DimVector{count(left, batch), depth, count(right, columns)});
  DimVector sizes;
  DimVector places(order.size(), 0);
  for (const int64_t axis : order) {
    places[axis] = std::ssize(sizes);
    const Tensor& side = left.sizes()[axis] == 1 ? right : left;
    sizes.push_back(std::ranges::count(summed, axis) > 0 ? 1 : side.sizes()[axis]);
  }
  return permute(view(bmm(a, b), sizes), places);
}

// Multiplies `left` by the first of `rest`, and sums over the axes that no later operand needs.
Tensor contract_next(Tensor left, TensorSpan rest, int result_rank) {
  Tensor right = rest.front();
  DimVector of_both;
  DimVector of_left;
  DimVector of_right;
  for (int axis = result_rank; axis < left.rank(); ++axis) {
    const auto varies = [axis](const Tensor& operand) { return operand.size(axis) != 1; };
    if (std::ranges::any_of(rest.subspan(1), varies) || !(varies(left) || varies(right))) continue;
    (!varies(right) ? of_left : varies(left) ? of_both : of_right).push_back(axis);
  }
  if (!of_left.empty()) left = sum(left, of_left, true);
  if (!of_right.empty()) right = sum(right, of_right, true);
  return sum_of_products(left, right, of_both);
}

}  // namespace

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  std::vector<int> ranks;
  for (const Tensor& operand : operands) ranks.push_back(operand.rank());
  const EinsumEquation parsed(equation, ranks);

  std::vector<Tensor> aligned;
  DimVector sizes(parsed.axis_names.size(), 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    aligned.push_back(along_all_axes(operands[i], parsed.axes_of_operand[i], parsed));
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int64_t size = aligned[i].sizes()[axis];
      if (size == 1) continue;
      if (sizes[axis] != 1 && sizes[axis] != size)
        refuse_axis_sizes(parsed.axis_names[axis], sizes[axis], size, operands[i]);
      sizes[axis] = size;
    }
  }

  Tensor result = aligned.front();
  for (size_t i = 1; i < aligned.size(); ++i)
    result = contract_next(result, TensorSpan(aligned).subspan(i), parsed.result_rank);
  if (result.rank() == parsed.result_rank) return result;
  if (aligned.size() > 1) return view(result, result.sizes().first(parsed.result_rank));
  DimVector summed;
  for (int axis = parsed.result_rank; axis < result.rank(); ++axis) summed.push_back(axis);
  return sum(result, summed, false);
}

}  // namespace tsh

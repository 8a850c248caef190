#include "interp/library/numpy/order.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/error.h"

namespace tsh::interp::numpy {
namespace {

// 0 where the operand does not move along that axis of a broadcast result.
int64_t step_along(const Layout& operand, int64_t axis, size_t rank) {
  const int own = static_cast<int>(axis) - static_cast<int>(rank) + operand.rank();
  return own < 0 || operand.size(own) == 1 ? 0 : std::abs(operand.stride(own));
}

}  // namespace

Order to_order(const Value& letter) {
  constexpr std::string_view kLetters = "CFAKcfak";
  const std::string& text = text_argument(letter, "order");
  if (text.size() != 1 || kLetters.find(text[0]) == std::string_view::npos)
    throw ValueError("order must be 'C', 'F', 'A' or 'K', not {}", repr(letter));
  return static_cast<Order>(kLetters.find(text[0]) % 4);
}

DimVector axes_in_order(size_t rank) {
  DimVector axes(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Layout transposed(Layout layout) {
  std::ranges::reverse(layout.sizes());
  std::ranges::reverse(layout.strides());
  return layout;
}

Layout permuted(const Layout& layout, IntSpan axes) {
  Layout result({}, layout.offset);
  for (const int64_t axis : axes) result.push_back(layout.sizes()[axis], layout.strides()[axis]);
  return result;
}

Order resolve_order(Order order, const Layout& input) {
  if (order != Order::kAny) return order;
  return is_fortran(input) && !is_contiguous(input) ? Order::kFortran : Order::kC;
}

Layout dense_layout(IntSpan sizes, IntSpan axes) {
  Layout layout = contiguous_layout(sizes);
  int64_t stride = 1;
  for (const int64_t axis : std::views::reverse(axes)) {
    layout.strides()[axis] = stride;
    stride *= std::max<int64_t>(sizes[axis], 1);
  }
  return layout;
}

Layout dense_layout(IntSpan sizes, Order order) {
  DimVector axes = axes_in_order(sizes.size());
  if (order == Order::kFortran) std::ranges::reverse(axes);
  return dense_layout(sizes, axes);
}

DimVector axes_by_stride(const Layout& layout) {
  DimVector axes = axes_in_order(layout.rank());
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int64_t axis) { return std::abs(layout.strides()[axis]); });
  return axes;
}

Layout copy_layout(const Layout& input, Order order) {
  if (order != Order::kKeep) return dense_layout(input.sizes(), resolve_order(order, input));
  if (is_contiguous(input) || is_fortran(input)) return copy_layout(input, Order::kAny);
  return dense_layout(input.sizes(), axes_by_stride(input));
}

// An insertion sort from the innermost axis outwards, which passes over undecided pairs.
DimVector iteration_axes(IntSpan sizes, std::span<const Layout> operands) {
  const auto lies_inside = [&](int64_t axis, int64_t other) {
    std::optional<bool> verdict;
    for (const Layout& operand : operands) {
      const int64_t step = step_along(operand, axis, sizes.size());
      const int64_t other_step = step_along(operand, other, sizes.size());
      if (step != 0 && other_step != 0) verdict = verdict.value_or(true) && step < other_step;
    }
    return verdict;
  };
  DimVector axes = axes_in_order(sizes.size());
  for (size_t next = axes.size(); next-- > 0;) {
    size_t place = next;
    for (size_t inner = next + 1; inner < axes.size(); ++inner) {
      const std::optional<bool> verdict = lies_inside(axes[next], axes[inner]);
      if (verdict == false) break;
      if (verdict) place = inner;
    }
    std::rotate(axes.begin() + next, axes.begin() + next + 1, axes.begin() + place + 1);
  }
  return axes;
}

}  // namespace tsh::interp::numpy

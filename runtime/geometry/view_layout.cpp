#include "runtime/geometry/view_layout.h"

#include "runtime/base/error.h"

namespace tsh {
void refuse_step(int64_t step, int dim) {
  throw ValueError(
      "a slice's step must be positive, not {}{}", step,
      step < 0 ? fmt::format("\nstrides are never negative; flip({}) makes a reversed copy", dim)
               : "");
}

void unsqueeze_in(Layout& layout, int dim) {
  layout.insert(dim, 1,
                dim < layout.rank() ? checked_mul(layout.size(dim), layout.stride(dim)) : 1);
}

Layout diagonal_layout(const Layout& layout, int64_t offset, int64_t dim1, int64_t dim2) {
  const int rows = wrap_dim(dim1, layout.rank());
  const int columns = wrap_dim(dim2, layout.rank());
  if (rows == columns) {
    throw RuntimeError("a diagonal needs two different dimensions, but {} and {} are the same",
                       dim1, dim2);
  }
  offset = std::clamp(offset, -layout.size(rows), layout.size(columns));
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const int64_t length =
      std::min(layout.size(rows) - first_row, layout.size(columns) - first_column);
  Layout result = layout;
  if (length > 0) {
    skip_elements(result, rows, first_row);
    skip_elements(result, columns, first_column);
  }
  result.erase(std::max(rows, columns));
  result.erase(std::min(rows, columns));
  result.push_back(length, checked_add(layout.stride(rows), layout.stride(columns)));
  return result;
}

Layout expanded_layout(const Layout& old, IntSpan sizes) {
  const auto refuse = [&](const std::string& why) {
    return RuntimeError("cannot expand sizes {} to {}: {}", tuple_text(old.sizes()),
                        tuple_text(sizes), why);
  };
  const auto added = static_cast<int>(std::ssize(sizes) - old.rank());
  if (added < 0) throw refuse("expand can add dimensions, but not drop them");
  Layout layout(sizes.size());
  layout.offset = old.offset;
  for (int d = layout.rank(); d-- > 0;) {
    if (sizes[d] == -1 && d < added) throw refuse(fmt::format("new dim {} has no size to keep", d));
    const int64_t size = d < added ? 1 : old.size(d - added);
    const int64_t wanted = sizes[d] == -1 ? size : sizes[d];
    if (wanted != size && size != 1) {
      throw refuse(fmt::format(
          "dim {} has size {}, and only size 1 can stretch\nhelp: repeat makes copies side by side",
          d - added, size));
    }
    layout.sizes()[d] = wanted;
    if (wanted != size || old.rank() == 0) continue;
    layout.strides()[d] =
        d < added ? checked_mul(layout.size(d + 1), layout.stride(d + 1)) : old.stride(d - added);
  }
  element_count(layout.sizes());
  return layout;
}

Layout explicit_layout(IntSpan sizes, IntSpan strides, int64_t offset) {
  if (sizes.size() != strides.size()) {
    throw RuntimeError(
        "sizes {} and strides {} differ in length\nhelp: give one stride for each size",
        tuple_text(sizes), tuple_text(strides));
  }
  element_count(sizes);
  if (std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; })) {
    throw RuntimeError(
        "strides {} hold a negative one, which PyTorch lacks\nhelp: flip makes a reversed copy",
        tuple_text(strides));
  }
  if (offset < 0) throw RuntimeError("storage offset {} is negative\nhelp: give 0 or more", offset);
  return {{sizes, strides}, offset};
}

DimVector infer_sizes(IntSpan sizes, int64_t numel) {
  const auto refuse = [&](const std::string& why) {
    return RuntimeError("cannot give {} elements the sizes {}: {}", numel, tuple_text(sizes), why);
  };
  DimVector result = sizes;
  int64_t* unknown = nullptr;
  for (int64_t& size : result) {
    if (size < -1) throw refuse(fmt::format("size {} is negative", size));
    if (size != -1) continue;
    if (unknown != nullptr) throw refuse("only one size can be -1");
    unknown = &size;
    size = 1;
  }
  const int64_t known = element_count(result);
  if (unknown == nullptr) {
    if (known != numel) throw refuse(fmt::format("those hold {}", known));
  } else if (known == 0) {
    throw refuse(
        "beside a size of 0, the -1 could be anything\nhelp: give every size, or use flatten");
  } else if (numel % known != 0) {
    throw refuse(fmt::format("{} is no multiple of {}", numel, known));
  } else {
    *unknown = numel / known;
  }
  return result;
}

// The old dimensions fall into runs, each evenly spaced in memory. A view exists when the new sizes
// can be grouped so that each group covers exactly one run.
std::variant<Layout, UnmergeableDims> view_layout(const Layout& old, IntSpan sizes) {
  // One named result, so that it is built where the caller wants it.
  std::variant<Layout, UnmergeableDims> outcome(std::in_place_type<Layout>, sizes.size());
  auto& layout = std::get<Layout>(outcome);
  if (old.rank() == 0 || old.empty()) {
    layout = same(old.sizes(), sizes) ? old : Layout(contiguous_layout(sizes), old.offset);
    return outcome;
  }
  layout.offset = old.offset;
  const std::span<int64_t> new_sizes = layout.sizes();
  const std::span<int64_t> strides = layout.strides();
  int next = layout.rank() - 1;
  int64_t run_stride = old.stride(old.rank() - 1);
  int64_t run_count = 1;
  int outermost = old.rank() - 1;
  for (int d = old.rank() - 1; d >= 0; --d) {
    run_count *= old.size(d);
    if (old.size(d) != 1) outermost = d;
    const bool run_goes_on =
        d > 0 && (old.size(d - 1) == 1 || old.stride(d - 1) == checked_mul(run_count, run_stride));
    if (run_goes_on) continue;
    int64_t covered = 1;
    for (; next >= 0 && (covered < run_count || sizes[next] == 1); --next) {
      new_sizes[next] = sizes[next];
      strides[next] = checked_mul(covered, run_stride);
      covered *= sizes[next];
    }
    if (covered != run_count) {
      outcome = UnmergeableDims{d - 1, outermost};
      break;
    }
    if (d > 0) run_stride = old.stride(d - 1);
    run_count = 1;
  }
  return outcome;
}

std::string why_unmergeable(const Layout& layout, UnmergeableDims dims) {
  return fmt::format(
      "dims {0} and {1} cannot merge: stride[{0}] would have to be size[{1}] * stride[{1}] = {3}, "
      "but is {2}",
      dims.outer, dims.inner, layout.stride(dims.outer),
      checked_mul(layout.size(dims.inner), layout.stride(dims.inner)));
}

std::string why_no_view(const Layout& layout, IntSpan sizes) {
  const auto outcome = view_layout(layout, sizes);
  const auto* dims = std::get_if<UnmergeableDims>(&outcome);
  return dims != nullptr ? why_unmergeable(layout, *dims) : "";
}

}  // namespace tsh

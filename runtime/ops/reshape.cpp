#include "runtime/ops/reshape.h"

#include <variant>

#include "runtime/autograd/recorder.h"
#include "runtime/core/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/seam.h"

namespace tsh {
namespace {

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
std::variant<Layout, Seam> view_layout(const Layout& old, IntSpan sizes) {
  if (old.rank() == 0 || old.empty()) {
    return same(old.sizes(), sizes) ? old : Layout(contiguous_layout(sizes), old.offset);
  }
  Layout layout(SizesAndStrides(sizes.size()), old.offset);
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
      layout.sizes()[next] = sizes[next];
      layout.strides()[next] = checked_mul(covered, run_stride);
      covered *= sizes[next];
    }
    if (covered != run_count) return Seam{d - 1, outermost};
    if (d > 0) run_stride = old.stride(d - 1);
    run_count = 1;
  }
  return layout;
}

Tensor reshaped_view(std::string_view node, const Tensor& input, Layout&& layout) {
  Recorder recorder(node, {&input});
  recorder.derive(0, {}, reshape_back);
  return recorder.finish(make_view(input, std::move(layout)));
}

}  // namespace

Tensor reshape_back(const Backward& b) { return reshape(b.grad, b.sizes); }

std::string why_no_view(const Layout& layout, IntSpan sizes) {
  const auto outcome = view_layout(layout, sizes);
  const Seam* seam = std::get_if<Seam>(&outcome);
  return seam != nullptr ? seam_text(layout, *seam) : "";
}

Tensor view(const Tensor& input, IntSpan sizes) {
  note_use(input);
  require_dense(input);
  const DimVector wanted = infer_sizes(sizes, input.numel());
  auto outcome = view_layout(input.layout(), wanted);
  if (auto* layout = std::get_if<Layout>(&outcome))
    return reshaped_view("ViewBackward0", input, std::move(*layout));
  throw RuntimeError(
      "sizes {} with strides {} have no view of sizes {}\n{}\n{}help: use reshape, which copies "
      "when it must, or call .contiguous() first",
      tuple_text(input.sizes()), tuple_text(input.strides()), tuple_text(wanted),
      seam_text(input.layout(), std::get<Seam>(outcome)),
      origin_of_strides(input, std::get<Seam>(outcome)));
}

Tensor reshape(const Tensor& input, IntSpan sizes) {
  const DimVector wanted = infer_sizes(sizes, input.numel());
  auto outcome = view_layout(input.layout(), wanted);
  if (auto* layout = std::get_if<Layout>(&outcome)) {
    return reshaped_view(is_contiguous(input.layout()) ? "ViewBackward0" : "ReshapeAliasBackward0",
                         input, std::move(*layout));
  }
  Recorder recorder("UnsafeViewBackward0", {&input});
  recorder.derive(0, {}, reshape_back);
  return recorder.finish(reshaped_copy(input, wanted, StepKind::kForcedCopy));
}

Tensor view_of_temporary(const Tensor& temporary, IntSpan sizes) {
  Recorder recorder("UnsafeViewBackward0", {&temporary});
  recorder.derive(0, {}, reshape_back);
  return recorder.finish(without_base(view(temporary, sizes)));
}

Tensor flatten(const Tensor& input, int64_t start_dim, int64_t end_dim) {
  const int first = wrap_dim(start_dim, input.rank());
  const int last = wrap_dim(end_dim, input.rank());
  if (first > last) {
    throw RuntimeError("start_dim {} comes after end_dim {}\nhelp: swap them", start_dim, end_dim);
  }
  if (input.rank() == 0) return view(input, DimVector{1});
  if (first == last) return unchanged(input);
  DimVector sizes = input.sizes().first(first);
  sizes.push_back(element_count(input.sizes().subspan(first, last - first + 1)));
  sizes.append(input.sizes().subspan(last + 1));
  return reshape(input, sizes);
}

Tensor ravel(const Tensor& input) {
  return view(is_contiguous(input.layout()) ? input : contiguous(input), DimVector{-1});
}

Tensor unflatten(const Tensor& input, int64_t dim, IntSpan sizes) {
  const int d = wrap_dim(dim, input.rank());
  if (input.rank() == 0 || sizes.empty()) {
    throw RuntimeError("unflatten needs a dimension to split and at least one size");
  }
  DimVector all = input.sizes().first(d);
  all.append(infer_sizes(sizes, input.size(d)));
  all.append(input.sizes().subspan(d + 1));
  return view(input, all);
}

Tensor view_as_dtype(const Tensor& input, Dtype dtype) {
  require_dense(input);
  const int64_t old_width = input.element_size();
  const int64_t new_width = element_size(dtype);
  Layout layout = input.layout();
  if (old_width == new_width) return shallow_copy(input, Counter::kShared, layout, dtype);

  const auto refuse = [&](const std::string& why) {
    return RuntimeError("cannot view {} as {}: {}\n.to({}) converts the values instead",
                        name_of(input.dtype()), name_of(dtype), why, name_of(dtype));
  };
  const auto rescale = [&](int64_t count, const std::string& what) {
    if (old_width > new_width) return checked_mul(count, old_width / new_width);
    const int64_t ratio = new_width / old_width;
    if (count % ratio != 0) {
      throw refuse(fmt::format("{} is {}, which is no multiple of {}", what, count, ratio));
    }
    return count / ratio;
  };
  const int last = input.rank() - 1;
  if (last < 0) throw refuse("a zero-dimensional tensor has no dimension to take up the change");
  if (input.stride(last) != 1) {
    throw refuse(fmt::format("the last stride is {}, and must be 1", input.stride(last)));
  }
  layout.sizes()[last] = rescale(input.size(last), "the last size");
  layout.offset = rescale(input.offset(), "the storage offset");
  for (int d = 0; d < last; ++d) {
    layout.strides()[d] = rescale(input.stride(d), fmt::format("stride[{}]", d));
  }
  return shallow_copy(input, Counter::kShared, layout, dtype);
}

}  // namespace tsh

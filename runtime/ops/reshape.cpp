#include "runtime/ops/reshape.h"

#include <algorithm>
#include <variant>

#include "runtime/base/error.h"
#include "runtime/core/stride_origin.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/copy.h"

namespace tsh {
namespace {

constexpr OpInfo kView = for_any_dtype({"view", "ViewBackward0"});
constexpr OpInfo kReshape = for_any_dtype({.name = "reshape",
                                           .backward = "ViewBackward0",
                                           .write = {Effect::kCopy},
                                           .if_sparse = IfSparse::kChecked});
constexpr OpInfo kUnsafeView = for_any_dtype({"view", "UnsafeViewBackward0"});

// Whether it is the usual reshape, of a contiguous tensor to sizes that are all given. The view is
// then contiguous too, and needs none of view_layout's search.
bool is_plain_reshape(const Tensor& input, IntSpan sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size <= 0 || __builtin_mul_overflow(count, size, &count)) return false;
  }
  return count == input.numel() && sizes.size() <= kMaxRank && needs_no_scope(input) &&
         is_strictly_contiguous(input.layout());
}

[[gnu::flatten]] Tensor contiguous_view(const Tensor& input, IntSpan sizes) {
  return make_view_by<Remeasure::kNo>(input,
                                      [&](Layout& layout) { make_contiguous(layout, sizes); });
}

}  // namespace

Tensor reshape_back(const Backward& b) { return reshape(b.grad, b.sizes); }

Tensor view(const Tensor& input, IntSpan sizes) {
  if (is_plain_reshape(input, sizes)) return contiguous_view(input, sizes);
  OpScope op(kView, {&input});
  op.derive(0, {}, reshape_back);
  const DimVector wanted = infer_sizes(sizes, input.numel());
  auto outcome = view_layout(input.layout(), wanted);
  if (auto* layout = std::get_if<Layout>(&outcome)) return op.view(std::move(*layout));
  const UnmergeableDims dims = std::get<UnmergeableDims>(outcome);
  std::vector<Fact> facts = {
      fmt::format("sizes {} with strides {} have no view of sizes {}", tuple_text(input.sizes()),
                  tuple_text(input.strides()), tuple_text(wanted)),
      why_unmergeable(input.layout(), dims)};
  std::ranges::move(origin_of_strides(input.provenance(), dims), std::back_inserter(facts));
  throw RuntimeError(Diagnostic(
      std::move(facts), "use reshape, which copies when it must, or call .contiguous() first"));
}

Tensor reshape(const Tensor& input, IntSpan sizes) {
  if (is_plain_reshape(input, sizes)) return contiguous_view(input, sizes);
  const DimVector wanted = infer_sizes(sizes, input.numel());
  OpScope op(kReshape, {&input});
  op.derive(0, {}, reshape_back);
  auto outcome = view_layout(input.layout(), wanted);
  if (auto* layout = std::get_if<Layout>(&outcome)) {
    if (op.records() && !is_contiguous(input.layout())) op.rename("ReshapeAliasBackward0");
    return op.view(std::move(*layout));
  }
  op.rename(kUnsafeView.backward);
  return op.produce(
      {contiguous_layout(wanted), input.dtype(), input.device(), StepKind::kForcedCopy},
      [&](const WriteGate& gate) {
        const Layout packed = contiguous_layout(input.sizes());
        copy_elements(gate.backend(), part_of(gate.output(), packed), gate.input(0));
      });
}

Tensor unsafe_view(const Tensor& temporary, IntSpan sizes) {
  OpScope op(kUnsafeView, {&temporary});
  op.derive(0, {}, reshape_back);
  return op.finish(
      shallow_copy(temporary, Counter::kOwn, view(temporary, sizes).layout(), temporary.dtype()));
}

Tensor flatten(const Tensor& input, int64_t start_dim, int64_t end_dim) {
  const int first = wrap_dim(start_dim, input.rank());
  const int last = wrap_dim(end_dim, input.rank());
  if (first > last) {
    throw RuntimeError("start_dim {} comes after end_dim {}\nhelp: swap them", start_dim, end_dim);
  }
  if (input.rank() == 0) return view(input, DimVector{1});
  if (first == last) return unchanged(input, NoOp::kNothingToMerge);
  DimVector sizes = input.sizes().first(first);
  sizes.push_back(element_count(input.sizes().subspan(first, last - first + 1)));
  sizes.append(input.sizes().subspan(last + 1));
  return reshape(input, sizes);
}

Tensor ravel(const Tensor& input) {
  require_strided(input, IfSparse::kChecked);
  return view(is_contiguous(input.layout()) ? input : contiguous(input), DimVector{-1});
}

Tensor unflatten(const Tensor& input, int64_t dim, IntSpan sizes) {
  if (sizes.empty()) throw RuntimeError("unflatten needs at least one size");
  const int d = wrap_dim(dim, input.rank());
  if (input.rank() == 0) throw RuntimeError("unflatten needs a dimension to split");
  DimVector all = input.sizes().first(d);
  all.append(infer_sizes(sizes, input.size(d)));
  all.append(input.sizes().subspan(d + 1));
  return view(input, all);
}

Tensor view_as_dtype(const Tensor& input, Dtype dtype) {
  require_strided(input);
  require_resolved(input);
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

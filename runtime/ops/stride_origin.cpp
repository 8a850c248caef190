#include "runtime/ops/stride_origin.h"

#include <fmt/core.h>

namespace tsh {
namespace {

bool are_unmergeable(const Layout& layout, UnmergeableDims dims) {
  return layout.stride(dims.outer) !=
         checked_mul(layout.size(dims.inner), layout.stride(dims.inner));
}

// The dimensions of the input of `step` that already could not merge, as `dims` of its result
// cannot.
std::optional<UnmergeableDims> dims_before(const Step& step, UnmergeableDims dims) {
  if (!step.parent) return std::nullopt;
  const Layout& now = step.facts.layout;
  const Layout& before = step.parent->facts.layout;
  // A copy has strides of its own, but may have kept the order of its input's.
  if (makes_storage(step.facts.kind)) {
    return same(before.sizes(), now.sizes()) && are_unmergeable(before, dims) ? std::optional(dims)
                                                                              : std::nullopt;
  }
  for (int outer = -1, inner = 0; inner < before.rank(); ++inner) {
    if (before.size(inner) == 1) continue;
    if (outer >= 0 && before.stride(outer) == now.stride(dims.outer) &&
        checked_mul(before.size(inner), before.stride(inner)) ==
            checked_mul(now.size(dims.inner), now.stride(dims.inner))) {
      return UnmergeableDims{outer, inner};
    }
    outer = inner;
  }
  return std::nullopt;
}

}  // namespace

std::string origin_of_strides(const Tensor& tensor, UnmergeableDims dims) {
  if (context.quote_site == nullptr) return "";
  const Step* step = &tensor.provenance();
  const Step* kept_by = nullptr;
  while (const std::optional<UnmergeableDims> earlier = dims_before(*step, dims)) {
    if (makes_storage(step->facts.kind)) kept_by = step;
    dims = *earlier;
    step = step->parent.get();
  }
  const Quote origin = context.quote_site(step->facts.site);
  std::string text =
      fmt::format("these strides come from {}line {}: {}\n",
                  step->forgotten > 0 ? "no later than " : "", origin.line, origin.text);
  if (kept_by != nullptr) {
    const Quote keeper = context.quote_site(kept_by->facts.site);
    text += fmt::format("and their order was kept by line {}: {}\n", keeper.line, keeper.text);
  }
  return text;
}

}  // namespace tsh

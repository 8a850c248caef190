#include "runtime/core/stride_origin.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/core/facts.h"
#include "runtime/geometry/overlap.h"

namespace tsh {
namespace {

bool are_unmergeable(const Layout& layout, UnmergeableDims dims) {
  return layout.stride(dims.outer) !=
         checked_mul(layout.size(dims.inner), layout.stride(dims.inner));
}

// `dims` cannot merge in the result of `step`. Returns the dimensions of its input that had the
// same fault, or nothing if `step` brought it in.
std::optional<UnmergeableDims> dims_before(const Step& step, UnmergeableDims dims) {
  if (!step.parent) return std::nullopt;
  const Layout& now = step.facts.layout;
  const Layout& before = step.parent->facts.layout;
  // A copy has strides of its own, but may have kept the order of its input's. Convolution and
  // pooling keep channels-last although they change the sizes.
  if (makes_storage(step.facts.kind)) {
    const bool is_alike = same(before.sizes(), now.sizes()) ||
                          (is_channels_last(now) && before.rank() == now.rank() &&
                           suggested_format(before) != MemoryFormat::kContiguous);
    return is_alike && are_unmergeable(before, dims) ? std::optional(dims) : std::nullopt;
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

// What `origin` did to a tensor that now has `layout`.
std::string stride_change_text(const Step& origin, const Layout& layout, UnmergeableDims dims) {
  if (origin.forgotten > 0) return "it had these strides already";
  if (!origin.parent || makes_storage(origin.facts.kind)) return "it got these strides";
  const Layout& before = origin.parent->facts.layout;
  const Layout& after = origin.facts.layout;
  const int64_t growth = element_count(after.sizes()) - element_count(before.sizes());
  for (const int dim : {dims.inner, dims.outer}) {
    if (layout.stride(dim) == 0 && growth > 0) return fmt::format("dim {} was expanded", dim);
  }
  const bool keeps_strides = std::ranges::is_permutation(before.strides(), after.strides());
  if (growth == 0 && keeps_strides) return "it was transposed";
  return growth < 0 && after.rank() <= before.rank() ? "it was sliced" : "it got these strides";
}

}  // namespace

std::vector<Fact> origin_of_strides(const Step& step, UnmergeableDims dims) {
  const Step* origin = &step;
  const Step* kept_by = nullptr;
  UnmergeableDims dims_then = dims;
  while (const std::optional<UnmergeableDims> earlier = dims_before(*origin, dims_then)) {
    if (makes_storage(origin->facts.kind)) kept_by = origin;
    dims_then = *earlier;
    origin = origin->parent.get();
  }
  std::vector<Fact> facts = {
      fact_on(stride_change_text(*origin, step.facts.layout, dims), "strides", origin->facts.site)};
  if (kept_by != nullptr)
    facts.push_back(fact_on("and that order was kept by the copy", "copied", kept_by->facts.site));
  return facts;
}

std::optional<Fact> origin_of_repeats(const Step& step) {
  const auto repeats = [](const Layout& layout) {
    return find_self_overlap(layout.footprint()).answer == Answer::kYes;
  };
  const Step* origin = &step;
  while (origin->parent && !makes_storage(origin->facts.kind) &&
         repeats(origin->parent->facts.layout))
    origin = origin->parent.get();
  if (origin->forgotten > 0 || context.site.contains(origin->facts.site)) return std::nullopt;
  Fact fact = fact_on("it got these strides", "strides", origin->facts.site);
  return fact.place ? std::optional(std::move(fact)) : std::nullopt;
}

}  // namespace tsh

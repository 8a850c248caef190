#include "runtime/ops/seam.h"

#include <fmt/core.h>

namespace tsh {
namespace {

bool is_seam(const Layout& layout, Seam seam) {
  return layout.stride(seam.outer) !=
         checked_mul(layout.size(seam.inner), layout.stride(seam.inner));
}

// Where the input of `step` already had the seam that its result has, if it did.
std::optional<Seam> seam_before(const Step& step, Seam seam) {
  if (!step.parent) return std::nullopt;
  const Layout& now = step.facts.layout;
  const Layout& before = step.parent->facts.layout;
  // A copy has strides of its own, but may have kept the order of its input's.
  if (makes_storage(step.facts.kind)) {
    return same(before.sizes(), now.sizes()) && is_seam(before, seam) ? std::optional(seam)
                                                                      : std::nullopt;
  }
  for (int outer = -1, inner = 0; inner < before.rank(); ++inner) {
    if (before.size(inner) == 1) continue;
    if (outer >= 0 && before.stride(outer) == now.stride(seam.outer) &&
        checked_mul(before.size(inner), before.stride(inner)) ==
            checked_mul(now.size(seam.inner), now.stride(seam.inner))) {
      return Seam{outer, inner};
    }
    outer = inner;
  }
  return std::nullopt;
}

}  // namespace

std::string seam_text(const Layout& layout, Seam seam) {
  return fmt::format(
      "dims {0} and {1} cannot merge, since stride[{0}] is {2} and size[{1}] * stride[{1}] is {3}",
      seam.outer, seam.inner, layout.stride(seam.outer),
      checked_mul(layout.size(seam.inner), layout.stride(seam.inner)));
}

std::string origin_of_strides(const Tensor& tensor, Seam seam) {
  if (quote_site == nullptr) return "";
  const Step* step = &tensor.history();
  const Step* inherited_by = nullptr;
  while (const std::optional<Seam> earlier = seam_before(*step, seam)) {
    if (makes_storage(step->facts.kind)) inherited_by = step;
    seam = *earlier;
    step = step->parent.get();
  }
  const Quote origin = quote_site(step->facts.site);
  std::string text =
      fmt::format("these strides come from {}line {}: {}\n",
                  step->forgotten > 0 ? "no later than " : "", origin.line, origin.text);
  if (inherited_by != nullptr) {
    const Quote heir = quote_site(inherited_by->facts.site);
    text += fmt::format("and their order was kept by line {}: {}\n", heir.line, heir.text);
  }
  return text;
}

}  // namespace tsh

#pragma once

#include <optional>
#include <vector>

#include "runtime/core/provenance.h"
#include "runtime/geometry/view_layout.h"

namespace tsh {

// Which line keeps `dims` of the tensor of `step` from merging, as "dim 2 was expanded on line 4".
// A second fact names the copy that kept the order of those strides, if one did.
std::vector<Fact> origin_of_strides(const Step& step, UnmergeableDims dims);

// Which line gave two indices of the tensor of `step` one element, unless it is the current one.
std::optional<Fact> origin_of_repeats(const Step& step);

}  // namespace tsh

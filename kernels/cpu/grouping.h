#pragma once

#include "kernels/common/indexing.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// As in Backend.
int64_t group_by_sorting(IntSpan keys, const Grouping& grouping);

}  // namespace tsh::kernels::cpu

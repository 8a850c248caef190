#pragma once

#include "kernels/common/backend.h"

namespace tsh::kernels::cpu {

// As in Backend.
void tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence);

}  // namespace tsh::kernels::cpu

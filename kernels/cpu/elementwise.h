#pragma once

// The kernels behind the members of Backend, whose contracts they share.

#include <cstdint>

#include "kernels/common/loop_plan.h"
#include "kernels/cpu/dense_loops.h"

namespace tsh::kernels::cpu {

void fill_elements(const LoopPlan& plan, uint64_t bits);
void zero_triangles(const TrianglePlan& plan);

void copy_elements(const LoopPlan& plan);
void map_elements(const LoopPlan& plan, const DenseLoop& loop);

}  // namespace tsh::kernels::cpu

#pragma once

// The CPU back end.

#include "kernels/common/backend.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

Backend& backend();

// No result depends on the number of threads.
void set_thread_count(int count);
int thread_count();

// As in Backend and FusedKernels.
void softmax(const StridedView& output, const StridedView& input, int dim, bool in_logs);
void reduce(Reduction reduction, const StridedView& output, const StridedView& input);
void matmul(const StridedView& output, const StridedView& left, const StridedView& right);

}  // namespace tsh::kernels::cpu

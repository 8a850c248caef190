#pragma once

#include "kernels/common/indexing.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// As in Backend and FusedKernels.
bool add_offsets(const StridedView& offsets, const StridedView& index, const IndexedDimension& dim);
void gather(const StridedView& output, const StridedView& source, const StridedView& offsets);
bool gather_along(const StridedView& output, const StridedView& source, const StridedView& index,
                  const IndexedDimension& dim);
void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
             Combine combine);
void list_true(const StridedView& output, const StridedView& mask);

}  // namespace tsh::kernels::cpu

#pragma once

// The kernels behind every operation with index tensors or masks. Indices are first checked and
// summed into one int64 tensor of element offsets; gather and scatter then trust those.
// The first view of each call has at least one element, and the others broadcast to it.

#include <cstdint>
#include <optional>

#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

// What the entries of one index tensor may be, and how far each moves through memory.
struct IndexedDimension {
  int64_t size;
  int64_t stride;
  bool allows_negative;
};

// offsets += index * stride, both int64. Returns an index that is out of range, if there is one.
std::optional<int64_t> add_offsets(const StridedView& offsets, const StridedView& index,
                                   const IndexedDimension& dim);

// output[i] is the element that lies offsets[i] past source[i].
void gather(const StridedView& output, const StridedView& source, const StridedView& offsets);

enum class Combine : uint8_t { kReplace, kAdd, kMultiply };

// Combines values[i] into the element that lies offsets[i] past output[i], in index order.
void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
             Combine combine);

// Writes the index of each true element of a contiguous bool `mask`, in index order, as a row of
// the int64 matrix `output`, which has exactly as many rows as that takes.
void list_true(const StridedView& output, const StridedView& mask);

}  // namespace tsh::kernels::cpu

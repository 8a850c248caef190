#pragma once

// Every operation with index tensors is a Selection, followed by a read or a write of it.

#include <functional>
#include <optional>
#include <span>

#include "kernels/common/indexing.h"
#include "runtime/alias/write.h"
#include "runtime/core/error.h"

namespace tsh {

// An integer tensor that picks positions along one dimension.
struct DimIndex {
  Tensor index;  // Broadcasts to the selection's sizes.
  int dim;
  // How far `dim` falls short of the user's count, after the integers and Nones of a subscript.
  int dropped = 0;
};

// The operations disagree about which indices are wrong, and what to raise.
struct IndexRules {
  bool allows_negative;
  const ErrorClass& out_of_range;
  bool checks_unused = false;  // Even if the indices pick nothing, as other dimensions are empty.
};

void refuse_empty_dims(IntSpan sizes, std::span<const DimIndex> indices, const ErrorClass& error);

// Checks the indices, and sums them into offsets for `layout`, on the GPU if any index is there.
Selection select_elements(const Layout& layout, Layout strided, std::span<const DimIndex> indices,
                          const IndexRules& rules);

// Gives the selection for any layout of one tensor's sizes. That of a contiguous layout tells where
// gradients go, so reading and writing have one derivative each, whatever the operation.
using Selector = std::function<Selection(const Layout&)>;

// PyTorch's node for an operation, and the tensors that it saves.
struct Tracking {
  std::string_view node;
  std::vector<Tensor> saved;
  // Saved unread, for the gradient of the tensor that elements are taken from.
  const Tensor* checked = nullptr;
  bool always_saves = false;  // Even for a gradient that is only passed on.
};

Tensor read_selection(const Tracking& tracking, const Tensor& input, const Selector& select,
                      Layout result, StepKind kind = StepKind::kCopy);

using kernels::Combine;

// For derivatives, which write to a tensor of their own.
void store_selection(const Tensor& destination, const Selection& selection, const Tensor& values,
                     Combine combine);

struct Scatter {
  Selector select;
  Tensor values;  // Of the destination's dtype; broadcasts to the selection.
  Combine combine = Combine::kReplace;
  bool allows_expanded = false;
  MemoryFormat format = MemoryFormat::kContiguous;  // Of a fresh result.
  // What `values` were computed from, element by element. PyTorch reads it as it writes.
  const Tensor* unscaled = nullptr;
  std::vector<Tensor> indices;  // As Stores::indices. Empty if PyTorch reads a copy of them.
};

// Neither an index nor the source may overlap the destination, if both are dense. The operations
// check this at different points, which decides the error for a call with two faults.
void refuse_overlaps(const Destination& into, std::span<const Tensor> indices,
                     const Tensor* source);

// Writes to `input` in place, or to a clone of it.
Tensor write_selection(const Tracking& tracking, const Tensor& input, const Scatter& scatter,
                       const Destination& into);

}  // namespace tsh

#pragma once

// Every operation with index tensors is a Selection, followed by a read or a write of it.

#include <functional>
#include <span>

#include "kernels/common/indexing.h"
#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"

namespace tsh {

// Whether two indices may address one element. A layout that the solver cannot decide counts too.
bool may_overlap_itself(const Layout& layout);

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

// What PyTorch saves, and so refuses to see changed, although the derivative does not read it.
enum class SavesUnread : uint8_t { kNothing, kSource, kIndices, kSourceAndIndices };

// One call of an operation, with its tensors as the user passed them.
class IndexedCall {
 public:
  // `source` is the tensor that elements are taken from, or null for a number.
  IndexedCall(const OpInfo& op_info, const Tensor* source, std::vector<Tensor> indices,
              SavesUnread unread = SavesUnread::kNothing);
  IndexedCall(const IndexedCall&) = delete;

  Write write() const { return {info.write, arguments_, arguments_, indices_.size()}; }
  std::vector<ToSave> saved_indices() const { return {indices_.begin(), indices_.end()}; }
  // What the derivative of the source saves.
  std::vector<ToSave> saved_for_source() const;
  // What the destination's derivative saves when values are added, so that its gradient is
  // unchanged.
  std::vector<ToSave> saved_for_passing_on() const;

  const OpInfo info;

 private:
  std::vector<Tensor> indices_;
  std::vector<const Tensor*> arguments_;  // The source, if any, and then the indices.
  SavesUnread unread_;
};

// Neither an index nor the source may overlap the destination, if both are dense.
inline constexpr WritePolicy kIndexedWrite = {.refuses = Refuses::kAnyOverlap,
                                              .checks_before_resizing = true};

// A selection of the input by one index tensor, which a fused kernel can read with no offsets.
struct LoneIndex {
  Layout strided;  // As Selection::strided.
  const DimIndex& entry;
  bool allows_negative;
};

struct Gather {
  Selector select;
  Layout result;
  std::optional<LoneIndex> lone;  // The same selection, if it is that simple.
  StepKind kind = StepKind::kCopy;
};

Tensor read_selection(const IndexedCall& call, const Tensor& input, const Gather& gather,
                      const Destination& into = {});

using kernels::Combine;

// For derivatives, which read and write tensors of their own. `plain` is for a contiguous layout.
Tensor selected_from(const Tensor& tensor, const Selection& plain);
void store_selection(const Tensor& destination, const Selection& selection, const Tensor& values,
                     Combine combine);

struct Scatter {
  Selector select;
  Tensor values;  // Of the destination's dtype; broadcasts to the selection.
  Combine combine = Combine::kReplace;
  MemoryFormat format = MemoryFormat::kContiguous;  // Of a fresh result.
  // What `values` were computed from, element by element. PyTorch reads it as it writes.
  const Tensor* unscaled = nullptr;
  std::vector<Tensor> indices;  // As Stores::indices. Empty if PyTorch reads a copy of them.
};

// Ends a call with out=. `updated` is what the operation has made of `input`.
Tensor store_updated(OpScope& op, const IndexedCall& call, const Tensor& input,
                     const Tensor& updated);

// Writes to `input` in place, or to a clone of it, which out= then gets.
Tensor write_selection(const IndexedCall& call, const Tensor& input, const Scatter& scatter,
                       const Destination& into);

}  // namespace tsh

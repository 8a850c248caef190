#include "interp/explore/picture_origin.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "interp/explore/picture_labels.h"

namespace tsh::interp {
namespace {

// A step's kind is not enough. The inner steps of a call are merged into one, so repeat_interleave,
// diag and index_add look like clones too, though they pick or change elements.
constexpr auto kOrderKeepingCopies = std::to_array<std::string_view>(
    {"clone",    "contiguous", "reshape", "reshape_as", "flatten", "ravel", "to",
     "type",     "type_as",    "cpu",     "cuda",       "double",  "float", "half",
     "bfloat16", "long",       "int",     "short",      "char",    "byte",  "bool"});

bool is_order_keeping_copy(const Step& step) {
  const Step::Facts& facts = step.facts;
  if (facts.kind != StepKind::kClone && facts.kind != StepKind::kForcedCopy) return false;
  if (facts.is_array) return false;  // NumPy's order= can walk the source in any order.
  if (std::ranges::count(kOrderKeepingCopies, facts.operation.name) == 0) return false;
  // The parent is not the copy's input if steps between the two have been forgotten.
  if (!step.parent || step.forgotten > 0) return false;
  const int64_t count = element_count(facts.layout.sizes());
  return count > 0 && count == element_count(step.parent->facts.layout.sizes()) &&
         count == facts.storage_nbytes / element_size(facts.dtype) &&
         is_non_overlapping_and_dense(facts.layout);
}

}  // namespace

std::optional<CopyOrigin> CopyOrigin::of(const Tensor& tensor) {
  const Storage& storage = tensor.storage();
  for (const Step* step = &tensor.provenance();
       step != nullptr && step->facts.storage_id == storage.id(); step = step->parent.get()) {
    if (!makes_storage(step->facts.kind)) continue;
    if (step->facts.storage_nbytes != storage.nbytes() || !is_order_keeping_copy(*step)) break;
    return CopyOrigin(*step);
  }
  return std::nullopt;
}

int64_t CopyOrigin::source_of(int64_t element) const {
  // The copy is dense, so each of its indices can be read off by itself.
  const Layout& to = copy().layout;
  int64_t position = 0;
  for (int dim = 0; dim < to.rank(); ++dim) {
    if (to.size(dim) == 1) continue;
    position = position * to.size(dim) + element / to.stride(dim) % to.size(dim);
  }
  return source().layout.offset_of(index_at(source().layout.sizes(), position));
}

int64_t CopyOrigin::run_length() const {
  // A run can end only where an index of the copy or of the source first steps.
  const Layout packed = contiguous_layout(source().layout.sizes());
  int64_t length = element_count(packed.sizes());
  for (const IntSpan steps : {copy().layout.strides(), packed.strides()}) {
    for (const int64_t step : steps) {
      if (step > 0 && step < length && source_of(step) != source_of(step - 1) + 1) length = step;
    }
  }
  return length;
}

bool CopyOrigin::keeps_places() const {
  const Layout& from = source().layout;
  return from == copy().layout ||
         (from.offset == 0 && is_contiguous(from) && is_contiguous(copy().layout));
}

}  // namespace tsh::interp

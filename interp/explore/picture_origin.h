#pragma once

// Which element of another storage each element of a copy came from.

#include <cstdint>
#include <optional>

#include "runtime/core/tensor.h"

namespace tsh::interp {

// An operation that filled a whole storage with one tensor's elements, keeping their row-major
// order. It points into provenance, so the tensor that it was found from must outlive it.
class CopyOrigin {
 public:
  // Nothing unless provenance tells for certain how the storage of `tensor` was filled.
  static std::optional<CopyOrigin> of(const Tensor& tensor);

  const Step::Facts& copy() const { return step_->facts; }
  const Step::Facts& source() const { return step_->parent->facts; }

  // Both count elements from the start of their own storage.
  int64_t source_of(int64_t element) const;
  // The copy is made of runs of this many elements, which lay side by side in the source too.
  int64_t run_length() const;
  // Whether source_of(element) is always `element`.
  bool keeps_places() const;

 private:
  explicit CopyOrigin(const Step& step) : step_(&step) {}

  const Step* step_;
};

}  // namespace tsh::interp

#pragma once

// warning[lost-write]. A front end finds that a changed copy is dropped, and this explains it.

#include "runtime/core/provenance.h"

namespace tsh {

// `x.clone().add_(1)` and `(x + 1).mul_(2)` are ways to get a result while leaving x alone.
inline bool is_meant_as_copy(const Step& copy) {
  return copy.facts.kind == StepKind::kComputed || copy.facts.kind == StepKind::kClone;
}

// `copy` is the step that made the storage.
void warn_of_lost_write(const Step& copy);

}  // namespace tsh

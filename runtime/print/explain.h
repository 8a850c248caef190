#pragma once

// Provenance records in words.

#include <optional>
#include <string>

#include "runtime/core/provenance.h"

namespace tsh {

// For a step that made a storage: why it could not share its parent's. Empty if that is plain.
std::string why_copied(const Step& step);

// For a copy that strides forced: the line that gave its source those strides.
std::optional<Fact> cause_of_copy(const Step& step);
// In a few words, as "the batch dims of k cannot merge: it was transposed on line 3".
std::string brief_reason(const HiddenCopy& copy);
// The step of the tensor that was copied, as the user passed it. Null for a product itself.
const Step* source_of(const HiddenCopy& copy);

// What a step did, as "view, strides (1, 4)" or "copied 96 B to storage #2: …".
std::string describe_step(const Step& step);
std::string signs_text(Signs signs);  // For a tensor that has some.

}  // namespace tsh

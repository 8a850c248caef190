#pragma once

// Provenance records in words.

#include <string>

#include "runtime/core/provenance.h"

namespace tsh {

// For a step that made a storage: why it could not share its parent's. Empty if that is plain.
std::string why_copied(const Step& step);

// What a step did, as "view, strides (1, 4)" or "copied 96 B to storage #2: …".
std::string describe_step(const Step& step);

}  // namespace tsh

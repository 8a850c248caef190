#pragma once

// Pieces of advice that quote the user's own expressions, so that it can be typed in as it stands.

#include <span>
#include <string>

#include "runtime/core/provenance.h"

namespace tsh {

// How the code at `site` spells the tensor of `step`, as "x" or "x[1:]". Empty if that is unknown.
std::string code_of(const Step& step, Site site);

// ": x[1:].clone() and y.clone()", to follow advice to clone those operands of the code at `site`.
// It names all of them or none, as cloning only some would leave the fault in place.
std::string clones_text(std::span<const Step* const> operands, Site site);

}  // namespace tsh

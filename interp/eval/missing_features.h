#pragma once

#include "interp/eval/machine.h"

namespace tsh::interp {

// The imports, names and attributes of `source` that would raise MissingFeature, in the order of
// the text. It runs none of the script, so it finds only what is spelt out.
std::vector<SourceRange> find_missing_features(Machine& machine, const Source& source);

}  // namespace tsh::interp

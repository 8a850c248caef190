#pragma once

#include <string>

#include "interp/values/value.h"

namespace tsh::interp {

// torch.save. Refuses, before it writes anything, what torch.load(weights_only=True) would.
void save_checkpoint(const Value& object, const std::string& path);

}  // namespace tsh::interp

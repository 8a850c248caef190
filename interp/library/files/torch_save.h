#pragma once

#include <string>

#include "interp/values/value.h"

namespace tsh::interp {

// torch.save. Refuses, before it writes anything, what torch.load could not read back. Only a
// defaultdict or a NumPy scalar makes a file that needs weights_only=False in PyTorch.
void save_checkpoint(const Value& object, const std::string& path);

}  // namespace tsh::interp

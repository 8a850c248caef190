// torch.load and torch.save: between the language's values and a pickle.

#pragma once

#include <string>

#include "interp/values/value.h"
#include "runtime/io/input.h"

namespace tsh::interp {

// `map_location` is as torch.load takes it.
Value load_checkpoint(io::Input input, const Value& map_location);

// Refuses, before it writes anything, what torch.load could not read back. Only a defaultdict or a
// NumPy scalar makes a file that needs weights_only=False in PyTorch.
void save_checkpoint(const Value& object, const std::string& path);
std::string checkpoint_bytes(const Value& object);

}  // namespace tsh::interp

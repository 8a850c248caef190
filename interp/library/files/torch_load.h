#pragma once

#include "interp/values/value.h"
#include "runtime/io/input.h"

namespace tsh::interp {

// The values in a file from torch.save. `map_location` is as torch.load takes it.
Value load_checkpoint(io::Input input, const Value& map_location);

}  // namespace tsh::interp

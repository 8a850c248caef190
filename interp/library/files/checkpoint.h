// torch.load and torch.save: between the language's values and a pickle.

#pragma once

#include <string>

#include "interp/values/value.h"
#include "runtime/io/input.h"

namespace tsh::interp {

// `map_location` and `encoding`, which is that of Python 2's strs, are as torch.load takes them.
Value load_checkpoint(io::Input input, const Value& map_location,
                      std::string_view encoding = "utf-8");

// Refuses, before it writes anything, what torch.load could not read back.
void save_checkpoint(const Value& object, const std::string& path);
std::string checkpoint_bytes(const Value& object);

}  // namespace tsh::interp

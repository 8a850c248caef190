#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/source.h"

namespace tsh::interp {

// Sources that run one after another, until one fails.
using Script = std::vector<const Source*>;

// One source, or one for each code cell if this is a Jupyter notebook. Throws ValueError for a
// notebook that cannot be read.
Script add_script(const std::string& name, std::string_view contents);

}  // namespace tsh::interp

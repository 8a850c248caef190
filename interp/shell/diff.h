#pragma once

#include <string>
#include <string_view>

namespace tsh::interp {

// The hunks of a unified diff, cut short if they are long.
std::string render_diff(std::string_view expected, std::string_view actual, bool colour);

}  // namespace tsh::interp

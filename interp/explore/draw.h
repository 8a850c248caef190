#pragma once

// Pictures of storages, and of which tensor covers which of their elements.

#include <span>
#include <string>

#include "interp/explore/explorer.h"
#include "interp/explore/names.h"

namespace tsh::interp {

// One picture for each storage among `tensors`, in the order of their first appearance.
std::string draw_in_terminal(std::span<const Named> tensors, Terminal terminal);
std::string draw_as_svg(std::span<const Named> tensors);

}  // namespace tsh::interp

#pragma once

// The manual at the prompt, and the manual's page of operations.

#include <span>
#include <string>
#include <string_view>

#include "interp/explore/explorer.h"

namespace tsh::interp {

// One of the explorer's own functions.
struct Tool {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  std::string_view example;
};

std::span<const Tool> explorer_tools();

std::string help_overview(Terminal terminal);
// `topic` is an operation in any spelling, one of the explorer's functions, or a warning's tag.
std::string help_on(std::string_view topic, Terminal terminal);

// docs/operations.md
std::string operations_page();

}  // namespace tsh::interp

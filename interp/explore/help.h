#pragma once

// The manual at the prompt.

#include <span>
#include <string>
#include <string_view>

#include "interp/explore/explorer.h"

namespace tsh::interp {

struct Op;

// One of the explorer's own functions.
struct Tool {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  std::string_view example;
};

std::span<const Tool> explorer_tools();

// What an operation does to memory, in a word or two and in full.
struct NatureText {
  std::string_view mark;
  std::string_view sentence;
};

const NatureText& nature_of(const Op& op);

std::string help_overview(Terminal terminal);
// `topic` is an operation in any spelling, one of the explorer's functions, or a warning's tag.
std::string help_on(std::string_view topic, Terminal terminal);

}  // namespace tsh::interp

#pragma once

// The manual at the prompt.

#include <span>
#include <string>
#include <string_view>

#include "interp/explore/explorer.h"
#include "interp/library/torch/op_table.h"

namespace tsh::interp {

// The help on one of the explorer's own functions, or on a warning.
struct HelpEntry {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  std::string_view example;
};

std::span<const HelpEntry> explorer_functions();

// What an operation does to memory, in a word or two and in full.
struct OpKindText {
  std::string_view mark;
  std::string_view sentence;
};

const OpKindText& describe_kind(OpKind kind);

std::string help_overview(Terminal terminal);
// `topic` is any variant's name, one of the explorer's functions, a warning's tag or a Topic.
std::string help_on(std::string_view topic, Terminal terminal);
bool has_help_on(std::string_view topic);
// For one that is not an operation or the explorer's, this is its parameters and its docstring.
std::string help_on_callable(const Value& callable, Terminal terminal);

}  // namespace tsh::interp

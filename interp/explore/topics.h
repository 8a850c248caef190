#pragma once

// The ideas that help() explains, each in a screen.

#include <span>
#include <string_view>

namespace tsh::interp {

struct Topic {
  std::string_view name;
  std::string_view summary;
  std::string_view text;     // Paragraphs, one to a line.
  std::string_view example;  // Shown as it is. The tests run those that have prompts.
};

std::span<const Topic> help_topics();

}  // namespace tsh::interp

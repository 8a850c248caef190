#pragma once

#include <cstdint>
#include <vector>

#include "interp/syntax/lines.h"

namespace tsh::interp {

// A run of lines between Markdown's code fences.
struct Section {
  enum class Kind : uint8_t {
    kProse,  // Outside the fences.
    kFence,  // A fence's own line.
    kPython,
    kUnlabelled,  // Code, or what code printed.
    kOtherLanguage,
  };

  Kind kind;
  Lines lines;
  size_t margin = 0;  // The fence's indentation, which is no part of the code.
};

// Every line is in one section. Empty if there is no fence outside Python's strings.
std::vector<Section> split_at_fences(Lines lines);

}  // namespace tsh::interp

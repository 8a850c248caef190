#pragma once

#include <string>
#include <vector>

#include "runtime/io/survey.h"

namespace tsh::interp {

// Escaped. A checkpoint's names are long and differ in the middle, so only a vast one is cut.
std::string shown_in_checkpoint(std::string_view text);

// The heading, and a row for each tensor or for each run of layers such as h.{0..11}.attn.bias.
std::vector<std::vector<std::string>> checkpoint_table(const io::Survey& survey);

}  // namespace tsh::interp

#pragma once

// What is alive, by the line that allocated it.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "interp/explore/explorer.h"

namespace tsh::interp {

struct LineMemory {
  Site site;  // One of the line's.
  int64_t storages = 0;
  int64_t bytes = 0;
  int64_t bytes_used = 0;  // By the tensors that are held.
  std::string holders;     // Escaped.
  std::string help;        // May be empty.
};

// The largest first. A storage that `variables` do not lead to is counted all the same.
std::vector<LineMemory> survey_memory(std::span<const Variable> variables);
std::string report_memory(std::span<const LineMemory> lines, Terminal terminal);

}  // namespace tsh::interp

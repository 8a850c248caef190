#pragma once

#include <cstdint>

namespace tsh {

// A stretch of the caller's program. The runtime only stores sites and hands them back; the
// interpreter fills them with offsets into all the source text that it has read. {0, 0} is nowhere.
struct Site {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const Site&) const = default;
};

// What is running now. Errors, warnings and provenance records are attributed to it.
inline Site current_site;

}  // namespace tsh

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tsh {

// A stretch of the caller's program. The runtime only stores sites and hands them back; the
// interpreter fills them with offsets into all the source text that it has read. {0, 0} is nowhere.
struct Site {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool contains(Site other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const Site&) const = default;
};

// What is running now. Errors, warnings and provenance records are attributed to it.
inline Site current_site;

// The calls that led into the function that is running. Both are nowhere at the top level.
struct Callers {
  Site innermost;
  Site outermost;
};

inline Callers current_callers;

// The operation that the user called there. One call may do its work through several others.
struct Operation {
  std::string_view name = "the operation";
  uint64_t call = 0;  // Counts calls from 1; 0 if the caller does not announce them.
};

inline Operation current_operation;

// `name` lives until the process ends.
inline void begin_operation(std::string_view name) {
  current_operation = {name, current_operation.call + 1};
}

struct Quote {
  int line;
  std::string text;  // Short, and safe to print.
};

// Lets a message quote a site. Null when the caller has no source text.
inline Quote (*quote_site)(Site site) = nullptr;

}  // namespace tsh

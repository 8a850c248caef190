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

// The calls that led into the function that is running. Both are nowhere at the top level.
struct Callers {
  Site innermost;
  Site outermost;
  // The method of a library that the site has called and that is running, such as "Adam.step".
  const char* method = nullptr;
};

// The operation that the user called at the current site. One call may do its work through several
// other operations, which keep its name and number.
struct Operation {
  std::string_view name = "the operation";
  uint64_t call = 0;  // Counts calls from 1; 0 while none is announced.
};

// The source code at a site, for a message.
struct Quote {
  std::string line;  // "line 3", or "model.py line 3" if another file is running.
  std::string text;  // Short, and safe to print.
};

}  // namespace tsh

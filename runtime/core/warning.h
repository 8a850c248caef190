#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tsh {

// Something that PyTorch lets pass, but that is almost surely a mistake at `current_site`.
struct Warning {
  std::string_view tag;
  // Laid out like an Error's. Made only on demand, as a line in a loop is reported once.
  std::function<std::string()> message;
};

// Warnings are given before anything is written, so a handler that throws leaves every tensor as it
// was. Without a handler they are dropped.
inline std::function<void(const Warning&)> warning_handler;

inline void warn(const Warning& warning) {
  if (warning_handler) warning_handler(warning);
}

}  // namespace tsh

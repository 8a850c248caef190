#pragma once

#include <cstdint>
#include <string>

namespace tsh::interp {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitInterrupted = 130;

enum class ColourChoice : uint8_t { kAuto, kAlways, kNever };

// The flags that shape how code runs, wherever the code comes from.
struct Options {
  bool quiet = false;
  bool stable = false;
  bool trace = false;
  bool strict = false;
  bool copies = false;  // These two print their reports at the end.
  bool memory = false;
  std::string report;  // The path for the JSON report, or empty.
  std::string device;  // Empty unless given.
  int threads = 0;     // 0 unless given.
  ColourChoice colour = ColourChoice::kAuto;
};

}  // namespace tsh::interp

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
  std::string device;  // Empty unless given.
  int threads = 0;     // 0 unless given.
  ColourChoice colour = ColourChoice::kAuto;
};

}  // namespace tsh::interp

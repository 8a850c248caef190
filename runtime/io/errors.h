// The errors of files, in the classes that Python, PyTorch and safetensors give them.

#pragma once

#include <string>
#include <string_view>

#include "runtime/base/error.h"

namespace tsh {

inline constexpr ErrorClass kOSError = {"OSError", &kException};
inline constexpr ErrorClass kFileNotFoundError = {"FileNotFoundError", &kOSError};
inline constexpr ErrorClass kIsADirectoryError = {"IsADirectoryError", &kOSError};
inline constexpr ErrorClass kPermissionError = {"PermissionError", &kOSError};
inline constexpr ErrorClass kEOFError = {"EOFError", &kException};
inline constexpr ErrorClass kPicklingError = {"PicklingError", &kException};
inline constexpr ErrorClass kUnpicklingError = {"UnpicklingError", &kException};
inline constexpr ErrorClass kSafetensorError = {"SafetensorError", &kException};

using OSError = ErrorOf<kOSError>;
using PicklingError = ErrorOf<kPicklingError>;
using SafetensorError = ErrorOf<kSafetensorError>;
using UnpicklingError = ErrorOf<kUnpicklingError>;

// Throws "cannot ACTION 'NAME': " and what errno says, in the class that Python has for it.
[[noreturn]] void throw_system_error(std::string_view action, std::string_view name);

inline bool is_system_error(const Error& error) {
  return &error.error_class() == &kOSError || error.error_class().base == &kOSError;
}

// A path, or a name out of a file, for a message: in quotes, on one line, and cut short.
std::string in_quotes(std::string_view name);

// Runs `read`, whose errors say what is wrong but not where, and adds the file's name to them. A
// RuntimeError becomes one of `error_class`.
template <typename Read>
auto naming_file(std::string_view name, const ErrorClass& error_class, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    if (is_system_error(error)) throw;  // These name their file.
    const ErrorClass& given = error.error_class();
    throw Error(&given == &kRuntimeError ? error_class : given,
                fmt::format("cannot read {}: {}", in_quotes(name), error.what()));
  }
}

}  // namespace tsh

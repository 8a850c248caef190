#pragma once

// The exception classes that only the language raises; the rest are the runtime's.

#include <span>
#include <string>
#include <string_view>

#include "runtime/base/missing_feature.h"
#include "runtime/io/errors.h"

namespace tsh::interp {

inline constexpr ErrorClass kAssertionError = {"AssertionError", &kException};
inline constexpr ErrorClass kAttributeError = {"AttributeError", &kException};
inline constexpr ErrorClass kGeneratorExit = {"GeneratorExit", &kBaseException};
inline constexpr ErrorClass kImportError = {"ImportError", &kException};
inline constexpr ErrorClass kModuleNotFoundError = {"ModuleNotFoundError", &kImportError};
inline constexpr ErrorClass kKeyError = {"KeyError", &kLookupError};
inline constexpr ErrorClass kKeyboardInterrupt = {"KeyboardInterrupt", &kBaseException};
inline constexpr ErrorClass kMemoryError = {"MemoryError", &kException};
inline constexpr ErrorClass kNameError = {"NameError", &kException};
inline constexpr ErrorClass kUnboundLocalError = {"UnboundLocalError", &kNameError};
inline constexpr ErrorClass kRecursionError = {"RecursionError", &kRuntimeError};
inline constexpr ErrorClass kStopIteration = {"StopIteration", &kException};
inline constexpr ErrorClass kSyntaxError = {"SyntaxError", &kException};
inline constexpr ErrorClass kSystemExit = {"SystemExit", &kBaseException};
inline constexpr ErrorClass kUnicodeError = {"UnicodeError", &kValueError};
inline constexpr ErrorClass kUnicodeDecodeError = {"UnicodeDecodeError", &kUnicodeError};
inline constexpr ErrorClass kUnicodeEncodeError = {"UnicodeEncodeError", &kUnicodeError};
inline constexpr ErrorClass kZeroDivisionError = {"ZeroDivisionError", &kArithmeticError};

// tensorsh never raises these, but scripts may.
inline constexpr ErrorClass kFloatingPointError = {"FloatingPointError", &kArithmeticError};
inline constexpr ErrorClass kTimeoutError = {"TimeoutError", &kOSError};
inline constexpr ErrorClass kWarning = {"Warning", &kException};
inline constexpr ErrorClass kDeprecationWarning = {"DeprecationWarning", &kWarning};
inline constexpr ErrorClass kFutureWarning = {"FutureWarning", &kWarning};
inline constexpr ErrorClass kRuntimeWarning = {"RuntimeWarning", &kWarning};
inline constexpr ErrorClass kUserWarning = {"UserWarning", &kWarning};

using AssertionError = ErrorOf<kAssertionError>;
using AttributeError = ErrorOf<kAttributeError>;
using ImportError = ErrorOf<kImportError>;
using ModuleNotFoundError = ErrorOf<kModuleNotFoundError>;
using NameError = ErrorOf<kNameError>;
using RecursionError = ErrorOf<kRecursionError>;
using UnboundLocalError = ErrorOf<kUnboundLocalError>;
using ZeroDivisionError = ErrorOf<kZeroDivisionError>;

// "\ndid you mean 'NAME'?" for the candidate nearest to a misspelt name, or empty if none is near.
std::string suggest(std::string_view given, std::span<const std::string_view> candidates);

}  // namespace tsh::interp

#pragma once

#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/base/diagnostic.h"

namespace tsh {

// A Python exception class. Scripts catch by class, so each error uses the one that PyTorch does.
struct ErrorClass {
  std::string_view name;
  const ErrorClass* base;
};

inline constexpr ErrorClass kBaseException = {"BaseException", nullptr};
inline constexpr ErrorClass kException = {"Exception", &kBaseException};
inline constexpr ErrorClass kArithmeticError = {"ArithmeticError", &kException};
inline constexpr ErrorClass kOverflowError = {"OverflowError", &kArithmeticError};
inline constexpr ErrorClass kLookupError = {"LookupError", &kException};
inline constexpr ErrorClass kIndexError = {"IndexError", &kLookupError};
inline constexpr ErrorClass kRuntimeError = {"RuntimeError", &kException};
inline constexpr ErrorClass kNotImplementedError = {"NotImplementedError", &kRuntimeError};
inline constexpr ErrorClass kTypeError = {"TypeError", &kException};
inline constexpr ErrorClass kValueError = {"ValueError", &kException};

// A message is laid out as Diagnostic's constructor describes.
class Error : public std::runtime_error {
 public:
  Error(const ErrorClass& error_class, fmt::string_view format, fmt::format_args arguments);
  Error(const ErrorClass& error_class, const std::string& message)
      : std::runtime_error(message), class_(&error_class) {}
  Error(const ErrorClass& error_class, Diagnostic diagnostic);

  const ErrorClass& error_class() const { return *class_; }
  // Null if it was made from a message.
  const std::shared_ptr<const Diagnostic>& diagnostic() const { return diagnostic_; }

 private:
  const ErrorClass* class_;
  std::shared_ptr<const Diagnostic> diagnostic_;
};

template <const ErrorClass& Class>
struct ErrorOf : Error {
  template <typename... Arguments>
  [[gnu::cold]] explicit ErrorOf(fmt::format_string<const Arguments&...> format,
                                 const Arguments&... arguments)
      : Error(Class, format, fmt::make_format_args(arguments...)) {}
  explicit ErrorOf(Diagnostic diagnostic) : Error(Class, std::move(diagnostic)) {}
};

using IndexError = ErrorOf<kIndexError>;
using NotImplementedError = ErrorOf<kNotImplementedError>;
using OverflowError = ErrorOf<kOverflowError>;
using RuntimeError = ErrorOf<kRuntimeError>;
using TypeError = ErrorOf<kTypeError>;
using ValueError = ErrorOf<kValueError>;

}  // namespace tsh

#include "runtime/base/error.h"

namespace tsh {

Error::Error(const ErrorClass& error_class, fmt::string_view format, fmt::format_args arguments)
    : Error(error_class, fmt::vformat(format, arguments)) {}

Error::Error(const ErrorClass& error_class, Diagnostic diagnostic)
    : std::runtime_error(diagnostic.text()),
      class_(&error_class),
      diagnostic_(std::make_shared<const Diagnostic>(std::move(diagnostic))) {}

}  // namespace tsh

#include "runtime/core/error.h"

namespace tsh {

Error::Error(const ErrorClass& error_class, fmt::string_view format, fmt::format_args arguments)
    : std::runtime_error(fmt::vformat(format, arguments)), class_(&error_class) {}

}  // namespace tsh

#include "runtime/base/error.h"

namespace tsh {

Error::Error(const ErrorClass& error_class, fmt::string_view format, fmt::format_args arguments)
    : Error(error_class, fmt::vformat(format, arguments)) {}

}  // namespace tsh

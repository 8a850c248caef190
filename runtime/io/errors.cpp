#include "runtime/io/errors.h"

#include <cctype>
#include <cerrno>
#include <cstring>

#include "runtime/base/utf8.h"

namespace tsh {
namespace {

constexpr size_t kMaxQuotedBytes = 200;

const ErrorClass& class_of(int code) {
  if (code == ENOENT) return kFileNotFoundError;
  if (code == EISDIR) return kIsADirectoryError;
  return code == EACCES || code == EPERM ? kPermissionError : kOSError;
}

}  // namespace

void throw_system_error(std::string_view action, std::string_view name) {
  const int code = errno;
  std::string reason = std::strerror(code);
  reason.front() = static_cast<char>(std::tolower(reason.front()));
  throw Error(class_of(code), fmt::format("cannot {} {}: {}", action, in_quotes(name), reason));
}

std::string in_quotes(std::string_view name) {
  std::string text = "'";
  for (const char character : name) {
    const auto byte = static_cast<unsigned char>(character);

    if (text.size() > kMaxQuotedBytes + (is_continuation(character) ? 3 : 0)) return text + "…'";
    if (byte < ' ') {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += character;
    }
  }
  return text + "'";
}

}  // namespace tsh

#include "interp/system/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace tsh::interp {
namespace {

using FileError = ErrorOf<kOSError>;

// Source offsets have 32 bits, and an endless stream must not take all memory.
constexpr size_t kMaxFileMebibytes = 256;

}  // namespace

void throw_system_error(std::string_view action, std::string_view name) {
  std::string reason = std::strerror(errno);
  reason.front() = static_cast<char>(std::tolower(reason.front()));
  throw FileError("cannot {} '{}': {}", action, name, reason);
}

std::string read_stream(std::FILE* stream, std::string_view name) {
  std::string contents;
  std::array<char, 16384> block;
  while (std::feof(stream) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), stream));
    if (std::ferror(stream) != 0) throw_system_error("read", name);
    if (contents.size() > kMaxFileMebibytes << 20) {
      throw FileError("cannot read '{}': it is over the limit of {} MiB", name, kMaxFileMebibytes);
    }
  }
  return contents;
}

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw_system_error("read", path);
  return read_stream(file.get(), path);
}

bool write_stream(std::FILE* stream, std::string_view contents) {
  return std::fwrite(contents.data(), 1, contents.size(), stream) == contents.size() &&
         std::fflush(stream) == 0;
}

void write_file_atomically(const std::string& path, std::string_view contents) {
  // Renaming replaces whatever has the name, so follow links and leave devices alone.
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    throw FileError("cannot write '{}': it is not a regular file", path);
  }
  if (exists && access(path.c_str(), W_OK) != 0) throw_system_error("write", path);
  const std::string target = exists ? std::filesystem::canonical(path).string() : path;

  const std::string draft = fmt::format("{}.{}.tmp", target, getpid());
  const File file(std::fopen(draft.c_str(), "wbx"));
  if (!file) throw_system_error("write", path);
  const bool written = (!exists || fchmod(fileno(file.get()), old.st_mode) == 0) &&
                       write_stream(file.get(), contents) &&
                       std::rename(draft.c_str(), target.c_str()) == 0;
  if (!written) {
    const int cause = errno;
    std::remove(draft.c_str());
    errno = cause;
    throw_system_error("write", path);
  }
}

}  // namespace tsh::interp

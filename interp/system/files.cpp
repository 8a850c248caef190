#include "interp/system/files.h"

#include <array>

#include "runtime/io/draft.h"

namespace tsh::interp {
namespace {

// Source offsets have 32 bits, and an endless stream must not take all memory.
constexpr size_t kMaxFileMebibytes = 256;

}  // namespace

std::string read_stream(std::FILE* stream, std::string_view name) {
  std::string contents;
  std::array<char, 16384> block;
  while (std::feof(stream) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), stream));
    if (std::ferror(stream) != 0) throw_system_error("read", name);
    if (contents.size() > kMaxFileMebibytes << 20) {
      throw OSError("cannot read {}: it is over the limit of {} MiB", in_quotes(name),
                    kMaxFileMebibytes);
    }
  }
  return contents;
}

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw_system_error("read", path);
  return read_stream(file.get(), path);
}

void write_file_atomically(const std::string& path, std::string_view contents) {
  io::Draft draft(path);
  draft.write(contents);
  draft.commit();
}

}  // namespace tsh::interp

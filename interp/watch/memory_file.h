#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tsh::interp::watch {

// A file in memory, mapped here. Another process opens it by its path, so it inherits no
// descriptor, and nothing is left on disk however this process ends.
class MemoryFile {
 public:
  explicit MemoryFile(size_t size);  // Filled with zeros.
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  std::span<char> bytes() const { return bytes_; }
  std::string path() const;

 private:
  int descriptor_;
  std::span<char> bytes_;
};

}  // namespace tsh::interp::watch

#include "interp/watch/memory_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/io/errors.h"

namespace tsh::interp::watch {

MemoryFile::MemoryFile(size_t size) : descriptor_(memfd_create("tensorsh", MFD_CLOEXEC)) {
  // If a standard stream is closed, the file gets its number, and would get its text too.
  if (const int low = descriptor_; low >= 0 && low <= STDERR_FILENO) {
    descriptor_ = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  void* start = descriptor_ >= 0 && ftruncate(descriptor_, static_cast<off_t>(size)) == 0
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) throw_system_error("share memory with", "python");
  bytes_ = {static_cast<char*>(start), size};
}

MemoryFile::~MemoryFile() {
  munmap(bytes_.data(), bytes_.size());
  close(descriptor_);
}

std::string MemoryFile::path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor_);
}

}  // namespace tsh::interp::watch

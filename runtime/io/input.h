#pragma once

#include <sys/stat.h>

#include <bit>
#include <cstdio>
#include <ctime>
#include <memory>
#include <string>

#include "runtime/core/storage.h"
#include "runtime/io/progress.h"

namespace tsh::io {

static_assert(std::endian::native == std::endian::little, "data is read as it lies in the file");

// The most that is read of a file before its tensors' data. It is safetensors' own limit.
inline constexpr int64_t kMaxHeaderBytes = 100'000'000;

// How a file's data becomes a storage. A mapped one changes when another program rewrites the file.
enum class Access : uint8_t { kCopy, kMap };

// A file, or bytes in memory, being read. Each request is checked against the size before anything
// is allocated for it, so a damaged header cannot exhaust the memory. The error for a request past
// the end does not name the file.
class Input {
 public:
  static Input open(const std::string& path, Access access = Access::kCopy);
  static Input of_bytes(std::string_view bytes);  // Which must outlive it.
  static Input holding(std::string bytes);

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }
  std::FILE* stream() const { return stream_.get(); }

  // `what` is a noun for the message, such as "the header".
  void require(int64_t offset, int64_t count, std::string_view what) const;
  std::string read(int64_t offset, int64_t count, std::string_view what) const;
  // For bytes that `require` has passed.
  void read_into(void* destination, int64_t offset, int64_t count) const;
  template <typename Number>
  Number read_number(int64_t offset, std::string_view what) const {
    Number number{};
    require(offset, sizeof number, what);
    read_into(&number, offset, sizeof number);
    return number;
  }

  // A CPU storage of these bytes, which no write carries back to the file. It is a copy,
  // unless the file was opened to be mapped and `offset` is a multiple of `alignment`. Ask a mapped
  // file for each byte at most once, as two storages must not share any.
  Ref<Storage> load(int64_t offset, int64_t count, int64_t alignment, Progress& progress);
  // Refuses a file that was written to since it was opened, as it could hold a mix of two saves.
  void require_unchanged() const;
  // Refuses to start on copies that the machine cannot hold, which would get the process killed.
  void require_memory(int64_t nbytes, bool can_be_mapped = true) const;

 private:
  struct Mapping;
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  Input(std::string name, std::FILE* stream) : name_(std::move(name)), stream_(stream) {}

  std::string name_;
  std::unique_ptr<const std::string> held_;
  std::unique_ptr<std::FILE, Close> stream_;
  int64_t size_ = 0;
  std::timespec modified_ = {};
  Access access_ = Access::kCopy;
  Ref<RefCounted> mapping_;  // Of the whole file, once a storage needs it.
};

// Turns big-endian elements of `width` bytes into ours, in a CPU storage that was just loaded.
void swap_bytes(Storage& storage, int64_t width);

// Whether the address lies in a mapped file. Safe to call from a signal handler.
bool is_mapped(const void* address);
bool is_mapped(const struct stat& file);

}  // namespace tsh::io

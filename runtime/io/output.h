#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace tsh {
class Tensor;
}

namespace tsh::io {

// A file being written beside its destination, and renamed into place by commit(). Until then, and
// whatever goes wrong, the old file stays whole; and tensors mapped from it keep its contents for
// good.
class Draft {
 public:
  explicit Draft(std::string path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::FILE* stream() const { return stream_; }
  void write(std::string_view bytes) const;
  void commit();
  [[noreturn]] void throw_write_error() const;  // With the cause that errno gives.

 private:
  std::string path_;
  std::string target_;  // The path, past any symbolic link.
  std::string draft_;   // Empty once committed.
  std::FILE* stream_ = nullptr;
};

using Sink = std::function<void(std::string_view bytes)>;

// Told how far a save has come. The last call has `done == total`, even if the save failed.
inline std::function<void(std::string_view name, int64_t done, int64_t total)> progress_handler;

// Sends tensors' bytes to a sink in pieces, so that a save shows progress, can be interrupted and
// needs little host memory for a tensor on a GPU.
class DataWriter {
 public:
  DataWriter(std::string name, int64_t total, Sink sink)
      : name_(std::move(name)), total_(total), sink_(std::move(sink)) {}
  DataWriter(const DataWriter&) = delete;
  DataWriter& operator=(const DataWriter&) = delete;
  ~DataWriter();

  void write(const Tensor& dense);  // In the order of its memory.

 private:
  std::string name_;
  int64_t done_ = 0;
  int64_t total_;
  Sink sink_;
};

// The low `width` bytes of `number`, little-endian.
inline void append_number(std::string& bytes, uint64_t number, size_t width) {
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
}

}  // namespace tsh::io

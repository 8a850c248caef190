// Where some bytes lie in a file, as they are or deflated.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/io/input.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace tsh::io {

// It keeps the file open. Errors do not name the file.
struct Extent {
  // A deflated stream at `offset`, of which the extent may be a part.
  struct Deflated {
    int64_t packed_size;
    int64_t whole_size;
    uint32_t checksum;
    int64_t skipped = 0;
  };

  Extent part(int64_t start, int64_t count) const;
  std::string read() const;
  Ref<Storage> load(int64_t alignment, Progress& progress) const;  // As Input::load does.

  std::shared_ptr<Input> input;
  int64_t offset = 0;
  int64_t size = 0;
  std::optional<Deflated> deflated;
};

// Reads an extent in order. It never inflates more than it is asked for.
class ExtentReader {
 public:
  explicit ExtentReader(Extent extent);

  void read(std::span<char> into);

 private:
  struct EndInflate {
    void operator()(z_stream_s* stream) const;
  };

  void inflate_into(std::span<char> into);

  Extent extent_;
  int64_t position_ = 0;
  std::unique_ptr<z_stream_s, EndInflate> stream_;
  std::vector<char> packed_;
  uint32_t checksum_ = 0;
};

}  // namespace tsh::io

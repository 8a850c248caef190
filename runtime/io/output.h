#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "runtime/io/draft.h"
#include "runtime/io/progress.h"

namespace tsh {
class Tensor;
}

namespace tsh::io {

using Sink = std::function<void(std::string_view bytes)>;

// Sends tensors' bytes to a sink in pieces, so that a save shows progress, can be interrupted and
// needs little host memory for a tensor on a GPU.
class DataWriter {
 public:
  DataWriter(std::string name, int64_t total, Sink sink)
      : progress_(Direction::kSaving, std::move(name), total), sink_(std::move(sink)) {}

  void write(const Tensor& dense);  // In the order of its memory.

 private:
  Progress progress_;
  Sink sink_;
};

// Whether the sizes other than 0, times `factor`, have a product that fits in an int64. Readers
// work it out even for an empty tensor, as they need it for the strides.
bool has_countable_sizes(const Tensor& tensor, int64_t factor);

// The low `width` bytes of `number`, little-endian.
inline void append_number(std::string& bytes, uint64_t number, size_t width) {
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
}

}  // namespace tsh::io

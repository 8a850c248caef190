#pragma once

// What a picture writes in a cell that a tensor covers.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "interp/explore/picture_cover.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

enum class Labels : uint8_t {
  kIndex,     // "[1,2]". The default, as a bare number is easily taken for a value.
  kPosition,  // "6", in the tensor's row-major order.
  kValue,
};

// Nothing unless `name` is "index", "position" or "value".
std::optional<Labels> labels_named(std::string_view name);

// The index of the element at a row-major `position`.
DimVector index_at(IntSpan sizes, int64_t position);

// The characters that the longest index of `tensor` takes.
int widest_index(const Tensor& tensor);

// Ends in "*" for a repeat, is "?" if undecided, and is empty where no element starts.
// For Labels::kValue, the tensor must not be on meta.
std::string cell_label(const Tensor& tensor, Mark mark, Labels labels);

}  // namespace tsh::interp

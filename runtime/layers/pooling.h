#pragma once

// Pooling over the last two dimensions of (channels, height, width), with or without a batch.

#include <optional>

#include "runtime/layers/windows.h"
#include "runtime/ops/composite.h"

namespace tsh {

// Each index is a position in the flattened height and width.
ValuesAndIndices max_pool2d(const Tensor& input, const Sliding& sliding);
Tensor avg_pool2d(const Tensor& input, const Sliding& sliding, bool counts_padding,
                  std::optional<int64_t> divisor);
Tensor adaptive_avg_pool2d(const Tensor& input, Pair output_size);

}  // namespace tsh

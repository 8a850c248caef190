#pragma once

// Copies that repeat or move elements about.

#include <cstdint>

#include "runtime/gate/write.h"

namespace tsh {

Tensor repeat(const Tensor& input, IntSpan counts);
Tensor tile(const Tensor& input, IntSpan counts);
Tensor flip(const Tensor& input, IntSpan dims);
// Without `dims`, rolls the flattened tensor.
Tensor roll(const Tensor& input, IntSpan shifts, IntSpan dims);
Tensor diag(const Tensor& input, int64_t offset, Destination into = {});
Tensor diag_embed(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2);

}  // namespace tsh

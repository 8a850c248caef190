#pragma once

// Differences and areas between neighbouring elements. These take PyTorch's steps, which are
// recorded.

#include <optional>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

Tensor diff(const Tensor& input, int64_t order, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append, Destination into = {});

// `spacing` is the distance between neighbours, or a tensor of their positions.
Tensor trapezoid(const Tensor& y, const Operand& spacing, int64_t dim);
Tensor cumulative_trapezoid(const Tensor& y, const Operand& spacing, int64_t dim);

}  // namespace tsh

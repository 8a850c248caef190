#pragma once

// The named operations that read or write through an index tensor or a mask.

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/alias/write.h"
#include "runtime/ops/operand.h"

namespace tsh {

// `index` is a vector of positions along `dim`, each standing for a whole slice.
Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index);
Tensor index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  Destination into = {});
Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Destination into = {});
Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into = {});

// `index` has the input's rank, and replaces the position along `dim` of each of its own indices.
Tensor gather(const Tensor& input, int64_t dim, const Tensor& index);
Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into = {}, std::optional<std::string_view> reduce = {});
Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into = {});

Tensor take(const Tensor& input, const Tensor& index);
Tensor masked_select(const Tensor& input, const Tensor& mask);
Tensor masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source,
                      Destination into = {});
// Without `dim`, repeats the elements of the flattened tensor.
Tensor repeat_interleave(const Tensor& input, const Operand& repeats, std::optional<int64_t> dim);
// Each position of the vector `counts` as often as it says, on `device`. No count is negative.
Tensor repeated_positions(const Tensor& counts, Device device);

}  // namespace tsh

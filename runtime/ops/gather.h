#pragma once

// The named operations that read or write through an index tensor or a mask.

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

// `index` is a vector of positions along `dim`, each standing for a whole slice.
Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index, Destination into = {});
Tensor index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  Destination into = {});
Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Destination into = {});
Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into = {});

// `index` has the input's rank, and replaces the position along `dim` of each of its own indices.
Tensor gather(const Tensor& input, int64_t dim, const Tensor& index, Destination into = {});
Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into = {}, std::optional<std::string_view> reduce = {});
Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into = {});

Tensor take(const Tensor& input, const Tensor& index, Destination into = {});
Tensor masked_select(const Tensor& input, const Tensor& mask, Destination into = {});
Tensor masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source,
                      Destination into = {});

}  // namespace tsh

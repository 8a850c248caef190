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
Tensor index_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self, Destination into = {});
Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into = {});

// `index` has the input's rank, and replaces the position along `dim` of each of its own indices.
Tensor gather(const Tensor& input, int64_t dim, const Tensor& index, Destination into = {});
Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into = {}, std::optional<std::string_view> reduce = {});
Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into = {});
Tensor scatter_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self, Destination into = {});
// A gather whose two tensors broadcast, but for `dim`. Without that, both are flattened.
Tensor take_along_dim(const Tensor& input, const Tensor& index, std::optional<int64_t> dim,
                      Destination into = {});

// `index` holds positions in the flattened input.
Tensor take(const Tensor& input, const Tensor& index, Destination into = {});
Tensor put(const Tensor& input, const Tensor& index, const Tensor& source, bool accumulate,
           Destination into = {});

Tensor masked_select(const Tensor& input, const Tensor& mask, Destination into = {});
Tensor masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source,
                      Destination into = {});

}  // namespace tsh

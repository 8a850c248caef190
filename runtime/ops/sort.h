#pragma once

// Ordering along one dimension. NaN is greatest.

#include "runtime/ops/reduce.h"

namespace tsh {

Tensor argsort(const Tensor& input, int64_t dim, bool descending, bool stable = false,
               Destination into = {});
// PyTorch has another node for a call that says stable=.
ValuesAndIndices sort(const Tensor& input, int64_t dim, bool descending,
                      std::optional<bool> stable = {}, DestinationPair into = {});
ValuesAndIndices topk(const Tensor& input, int64_t count, int64_t dim, bool largest, bool sorted,
                      DestinationPair into = {});

// For kthvalue: where the element that is `place`-th in order lies in each line, counting from 1.
// `dim` must exist, and is kept with size 1.
Tensor position_of_kth(const Tensor& input, int64_t place, int dim);

}  // namespace tsh

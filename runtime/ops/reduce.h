#pragma once

#include <cstdint>
#include <optional>

#include "runtime/ops/composite.h"

namespace tsh {

// No list, or an empty one, means every dimension; but for any and all, an empty one means none.
using ReducedDims = std::optional<IntSpan>;

// PyTorch does not check a reduction's out= tensor for overlap, with itself or with the input.
inline constexpr WritePolicy kReducingWrite = {
    .refuses = Refuses::kNothing, .allows_expanded = true, .uses_every_element = true};

Tensor sum(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype = {},
           Destination into = {});
Tensor mean(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype = {},
            Destination into = {});
Tensor prod(const Tensor& input, std::optional<int64_t> dim, bool keepdim,
            std::optional<Dtype> dtype = {}, Destination into = {});
Tensor amax(const Tensor& input, ReducedDims dims, bool keepdim, Destination into = {});
Tensor amin(const Tensor& input, ReducedDims dims, bool keepdim, Destination into = {});
Tensor argmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim, Destination into = {});
Tensor argmin(const Tensor& input, std::optional<int64_t> dim, bool keepdim, Destination into = {});
Tensor any(const Tensor& input, ReducedDims dims, bool keepdim, Destination into = {});
Tensor all(const Tensor& input, ReducedDims dims, bool keepdim, Destination into = {});

Tensor count_nonzero(const Tensor& input, ReducedDims dims);

// max() and min() of the whole tensor.
Tensor greatest(const Tensor& input, Destination into = {});
Tensor least(const Tensor& input, Destination into = {});

ValuesAndIndices max_along(const Tensor& input, int64_t dim, bool keepdim,
                           DestinationPair into = {});
ValuesAndIndices min_along(const Tensor& input, int64_t dim, bool keepdim,
                           DestinationPair into = {});

bool equal(const Tensor& input, const Tensor& other);
bool allclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan);

}  // namespace tsh

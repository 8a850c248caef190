#pragma once

// The elements at a given place in sorted order.

#include <vector>

#include "runtime/ops/reduce.h"

namespace tsh {

// `place` counts from 1, and NaN is greatest.
ValuesAndIndices kthvalue(const Tensor& input, int64_t place, int64_t dim, bool keepdim,
                          DestinationPair into = {});

// Of two middle elements, the median is the lower.
enum class Nans : uint8_t { kWin, kAreSkipped };
Tensor median(const Tensor& input, Nans nans);
ValuesAndIndices median_along(const Tensor& input, Nans nans, int64_t dim, bool keepdim,
                              DestinationPair into = {});

// The least and the greatest values.
std::vector<Tensor> aminmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim,
                            DestinationPair into = {});

}  // namespace tsh

#pragma once

// Telling equal values apart and counting them. The sizes of the results depend on the values, so
// these refuse a meta tensor.

#include <cstdint>
#include <optional>

#include "runtime/core/tensor.h"

namespace tsh {

struct Distinct {
  Tensor values;
  Tensor inverse;  // For each element or slice of the input, its position among the values.
  Tensor counts;
};

// The distinct elements, or the distinct slices along `dim`, in ascending order. NaN equals
// nothing.
Distinct unique(const Tensor& input, std::optional<int64_t> dim);
// The same without sorting, so that only neighbours merge.
Distinct unique_consecutive(const Tensor& input, std::optional<int64_t> dim);

Tensor bincount(const Tensor& input, const std::optional<Tensor>& weights, int64_t least_length);

}  // namespace tsh

#pragma once

// Products over chosen dimensions. All but cross take PyTorch's steps, which decide the strides and
// the base of the result, and whether backward saves an operand itself or a copy.

#include <optional>

#include "runtime/gate/write.h"

namespace tsh {

// Sums over each pair of dimensions. The others remain, with those of `left` first.
Tensor tensordot(const Tensor& left, const Tensor& right, IntSpan left_dims, IntSpan right_dims,
                 Destination into = {});
// Pairs the last `count` dimensions of `left` with the first of `right`.
Tensor tensordot_adjacent(const Tensor& left, const Tensor& right, int64_t count,
                          Destination into = {});
Tensor inner(const Tensor& left, const Tensor& right, Destination into = {});
Tensor vdot(const Tensor& left, const Tensor& right, Destination into = {});
Tensor kron(const Tensor& left, const Tensor& right, Destination into = {});
// By default along the first dimension of size 3.
Tensor cross(const Tensor& left, const Tensor& right, std::optional<int64_t> dim,
             Destination into = {});

// permute and then reshape, for a factor of a matrix product. A copy is reported as a hidden one.
Tensor as_factor(const Tensor& input, IntSpan order, IntSpan sizes);

// Several lists of dimensions or of sizes, as one.
DimVector concatenated(std::initializer_list<IntSpan> groups);

}  // namespace tsh

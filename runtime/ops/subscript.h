#pragma once

// `x[...]`, to read and to write. Integers, slices, None and `...` give a view; masks and integer
// tensors give a copy when read, but write through when assigned to.

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "runtime/core/operand.h"
#include "runtime/gate/write.h"

namespace tsh {

namespace subscript {
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};
using Item = std::variant<int64_t, Slice, NewAxis, Ellipsis, bool, Tensor>;
using Items = std::span<const Item>;
}  // namespace subscript

Tensor index(const Tensor& input, subscript::Items items);
void assign(const Tensor& destination, subscript::Items items, const Operand& value);

// The first element that index tensors name twice among their first 65,536 entries, as its position
// along each dimension that they index. Meta indices have no values, and so give nothing.
std::optional<DimVector> repeated_position(const Tensor& input, subscript::Items items);

// `indices` apply to the leading dimensions.
Tensor index_put(const Tensor& input, std::span<const Tensor> indices, const Tensor& values,
                 bool accumulate, Destination into = {});
// Adds each of `blocks` at its entry of the index vectors. PyTorch does so with an add_ for each,
// so only the indexed dimensions of `destination` may be expanded.
void add_blocks(const Tensor& destination, std::span<const Tensor> indices, const Tensor& blocks);

// The indices of the nonzero elements, one in each row.
Tensor nonzero(const Tensor& input, Destination into = {});
// The same, as one vector for each dimension.
std::vector<Tensor> nonzero_by_dim(const Tensor& input);

}  // namespace tsh

#pragma once

// Operations that always give an alias: they pick or reorder elements by layout alone. Those that
// take a Destination also have an in-place form, which changes the tensor's own layout.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/gate/op_scope.h"
#include "runtime/geometry/view_layout.h"

namespace tsh {

using TensorSpan = std::span<const Tensor>;

// A view of some elements. `change` turns any layout of the input's sizes into that of the view, so
// applied to a contiguous one it also tells where the gradient goes.
template <typename Change>
Tensor view_by(const OpInfo& info, const Tensor& input, Change change) {
  if (needs_no_scope(input)) return make_view_by(input, change);
  OpScope op(info, {&input});
  Layout layout = input.layout();
  change(layout);
  if (op.needs(0)) {
    Layout part = contiguous_layout(input.sizes());
    change(part);
    op.derive_strided({autograd::StridedEdge::Kind::kPart, std::move(part)});
  }
  return op.view(std::move(layout));
}

Tensor alias(const Tensor& input);
Tensor detach(const Tensor& input, Destination into = {});
Tensor as_strided(const Tensor& input, IntSpan sizes, IntSpan strides,
                  std::optional<int64_t> offset, Destination into = {});

Tensor transpose(const Tensor& input, int64_t dim0, int64_t dim1, Destination into = {});
Tensor transpose_matrix(const Tensor& input, Destination into = {});  // t()
Tensor transpose_last_two(const Tensor& input);                       // mT
Tensor reverse_dims(const Tensor& input);                             // T
Tensor permute(const Tensor& input, IntSpan dims);
Tensor movedim(const Tensor& input, IntSpan source, IntSpan destination);

Tensor select(const Tensor& input, int64_t dim, int64_t index);
Tensor slice(const Tensor& input, int dim, int64_t start, int64_t stop);
Tensor narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length);
Tensor diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2);
Tensor unfold(const Tensor& input, int64_t dim, int64_t size, int64_t step);

Tensor squeeze_all(const Tensor& input, Destination into = {});
Tensor squeeze(const Tensor& input, int64_t dim, Destination into = {});
Tensor squeeze_each(const Tensor& input, IntSpan dims, Destination into = {});
Tensor unsqueeze(const Tensor& input, int64_t dim, Destination into = {});
Tensor atleast(const Tensor& input, int rank);

Tensor expand(const Tensor& input, IntSpan sizes);
std::vector<Tensor> broadcast_tensors(TensorSpan tensors);
std::vector<Tensor> meshgrid(TensorSpan tensors, std::optional<std::string_view> indexing);

}  // namespace tsh

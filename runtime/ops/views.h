#pragma once

// Operations that always give an alias: they pick or reorder elements by layout alone. Those that
// take a Destination also have an in-place form, which changes the tensor's own layout.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/alias/write_gate.h"
#include "runtime/autograd/recorder.h"

namespace tsh {

using TensorSpan = std::span<const Tensor>;

// A view of some elements. `change` turns any layout of the input's sizes into that of the view, so
// applied to a contiguous one it also tells where the gradient goes. `node` is PyTorch's name.
template <typename Change>
Tensor view_by(std::string_view node, const Tensor& input, Change change) {
  Recorder recorder(node, {&input});
  Layout layout = input.layout();
  change(layout);
  if (recorder.needs(0)) {
    Layout part = contiguous_layout(input.sizes());
    change(part);
    recorder.derive_view(std::move(part));
  }
  return recorder.finish(make_view(input, std::move(layout)));
}

// A view of all the elements. Its gradient is a view too, whose strides and sharing show in .grad.
template <typename Change, typename Derivative>
Tensor rearranged_by(std::string_view node, const Tensor& input, Change change,
                     Derivative derivative, const Destination& into = {}) {
  Recorder recorder(node, {&input}, into);
  Layout layout = input.layout();
  change(layout);
  recorder.derive(0, {}, std::move(derivative));
  return recorder.finish_view(into.is_fresh() ? make_view(input, std::move(layout))
                                              : change_layout(input, std::move(layout)));
}

Tensor alias(const Tensor& input);
Tensor detach(const Tensor& input, Destination into = {});
Tensor as_strided(const Tensor& input, IntSpan sizes, IntSpan strides,
                  std::optional<int64_t> offset, Destination into = {});
// Checks what a user gave for a layout, but for its bounds.
Layout explicit_layout(IntSpan sizes, IntSpan strides, int64_t offset);

Tensor transpose(const Tensor& input, int64_t dim0, int64_t dim1, Destination into = {});
Tensor transpose_matrix(const Tensor& input, Destination into = {});  // t()
Tensor transpose_last_two(const Tensor& input);                       // mT
Tensor reverse_dims(const Tensor& input);                             // T
Tensor permute(const Tensor& input, IntSpan dims);
Tensor movedim(const Tensor& input, IntSpan source, IntSpan destination);

// The three steps of basic indexing, applied to a layout so that a chain of them makes one view.
void select_in(Layout& layout, int dim, int64_t index);
void slice_in(Layout& layout, int dim, std::optional<int64_t> start, std::optional<int64_t> stop,
              int64_t step);
void check_step(int64_t step, int dim);
void unsqueeze_in(Layout& layout, int dim);

Tensor select(const Tensor& input, int64_t dim, int64_t index);
Tensor narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length);
Tensor diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2);
Layout diagonal_layout(const Layout& layout, int64_t offset, int64_t dim1, int64_t dim2);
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

#include "runtime/ops/views.h"

#include "runtime/base/error.h"
#include "runtime/core/window.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh {
namespace {

constexpr OpInfo view_op(std::string_view name, std::string_view backward,
                         IfSparse if_sparse = IfSparse::kNotImplemented) {
  return for_any_dtype({.name = name, .backward = backward, .if_sparse = if_sparse});
}

constexpr OpInfo kAlias = view_op("alias", "AliasBackward0");
constexpr OpInfo kAsStrided = view_op("as_strided", "AsStridedBackward0");
constexpr OpInfo kTranspose = view_op("transpose", "TransposeBackward0", IfSparse::kAccept);
constexpr OpInfo kPermute = view_op("permute", "PermuteBackward0", IfSparse::kLeftOut);
constexpr OpInfo kSelect = view_op("select", "SelectBackward0", IfSparse::kLeftOut);
constexpr OpInfo kSlice = view_op("narrow", "SliceBackward0");
constexpr OpInfo kDiagonal = view_op("diagonal", "DiagonalBackward0");
constexpr OpInfo kUnfold = view_op("unfold", "UnfoldBackward0");
constexpr OpInfo kSqueeze = view_op("squeeze", "SqueezeBackward0");
constexpr OpInfo kUnsqueeze = view_op("unsqueeze", "UnsqueezeBackward0", IfSparse::kLeftOut);
constexpr OpInfo kExpand = view_op("expand", "ExpandBackward0", IfSparse::kChecked);

void swap_in(Layout& layout, int64_t dim0, int64_t dim1) {
  const int a = wrap_dim(dim0, layout.rank());
  const int b = wrap_dim(dim1, layout.rank());
  if (a != b) layout.swap_dims(a, b);
}

// A view of all the elements states its derivative as a view too, as that shows in the strides and
// the sharing of .grad.
[[gnu::noinline]] Tensor swap_dims(std::string_view node, const Tensor& input, int64_t dim0,
                                   int64_t dim1, const Destination& into) {
  OpScope op(kTranspose.with_backward(node), {&input}, into);
  const int a = wrap_dim(dim0, input.rank());
  const int b = wrap_dim(dim1, input.rank());
  op.derive(0, {}, [=](const Backward& back) { return transpose(back.grad, a, b); });
  if (input.is_sparse()) return op.finish(sparse::transpose(input, a, b, into));
  Layout layout = input.layout();
  swap_in(layout, a, b);
  return op.view(std::move(layout));
}

[[gnu::flatten]] Tensor swapped_view(const Tensor& input, int64_t dim0, int64_t dim1) {
  return make_view_by<Remeasure::kNo>(input, [=](Layout& layout) { swap_in(layout, dim0, dim1); });
}

// Makes `layout`, a copy of the input's, that of permute(input, dims).
void permute_in(Layout& layout, const Tensor& input, IntSpan dims) {
  const int rank = input.rank();
  if (std::ssize(dims) != rank) {
    throw RuntimeError("permute got the order {} for a {}-d tensor\nhelp: name each dimension once",
                       tuple_text(dims), rank);
  }
  wrap_dims(dims, rank);
  const IntSpan old_sizes = input.sizes();
  const IntSpan old_strides = input.strides();
  const std::span<int64_t> sizes = layout.sizes();
  const std::span<int64_t> strides = layout.strides();
  for (int d = 0; d < rank; ++d) {
    const int64_t from = dims[d] < 0 ? dims[d] + rank : dims[d];
    sizes[d] = old_sizes[from];
    strides[d] = old_strides[from];
  }
}

// PyTorch has a node for each way to name the dimensions. Without `dims`, all may go.
Tensor squeeze_as(std::string_view node, std::string_view node_in_place, const Tensor& input,
                  std::optional<IntSpan> dims, const Destination& into) {
  OpScope op(kSqueeze.with_backward(into.is_fresh() ? node : node_in_place), {&input}, into);
  DimSet dropped = dims ? wrap_dims(*dims, input.rank()) : DimSet().set();
  Layout layout = input.layout();
  for (int d = input.rank(); d-- > 0;) {
    dropped[d] = dropped[d] && input.size(d) == 1;
    if (dropped[d]) layout.erase(d);
  }
  // If nothing went, the gradient is passed on as it is, and so no leaf takes it over.
  op.derive(0, {}, [dropped](const Backward& b) {
    Tensor grad = b.grad;
    for (int64_t d = 0; d < std::ssize(b.sizes); ++d) grad = dropped[d] ? unsqueeze(grad, d) : grad;
    return grad;
  });
  return op.view(std::move(layout));
}

}  // namespace

Tensor alias(const Tensor& input) {
  OpScope op(kAlias, {&input});
  op.derive(0, {}, pass_through);
  return op.view(Layout(input.layout()));
}

Tensor detach(const Tensor& input, Destination into) {
  if (into.is_fresh()) return shallow_copy(input, Counter::kShared);
  if (input.base())
    throw RuntimeError("a view cannot be detached in place\nhelp: use x = x.detach()");
  autograd::detach_in_place(input);
  return input;
}

Tensor as_strided(const Tensor& input, IntSpan sizes, IntSpan strides,
                  std::optional<int64_t> offset, Destination into) {
  OpScope op(kAsStrided, {&input}, into);
  if (into.is_in_place()) op.rename("AsStridedBackward1");
  Layout seen = explicit_layout(sizes, strides, offset.value_or(input.offset()));
  if (offset) seen.offset = checked_add(seen.offset, window_start(input));
  if (op.records())
    op.derive_strided({autograd::StridedEdge::Kind::kAsStrided, seen, input.layout()});
  return op.view(std::move(seen));
}

Tensor transpose(const Tensor& input, int64_t dim0, int64_t dim1, Destination into) {
  if (needs_no_scope(input, into)) return swapped_view(input, dim0, dim1);
  return swap_dims(into.is_fresh() ? "TransposeBackward0" : "TransposeBackward1", input, dim0, dim1,
                   into);
}

Tensor transpose_matrix(const Tensor& input, Destination into) {
  if (input.rank() > 2) {
    throw RuntimeError(
        "t() needs at most 2 dimensions, but sizes {} have {}\nhelp: use .mT for the last two, or "
        "transpose(dim0, dim1)",
        tuple_text(input.sizes()), input.rank());
  }
  if (needs_no_scope(input, into)) return swapped_view(input, 0, -1);
  return swap_dims(into.is_fresh() ? "TBackward0" : "TBackward1", input, 0, -1, into);
}

Tensor transpose_last_two(const Tensor& input) {
  if (input.rank() == 0) return input;
  if (input.rank() == 1) {
    throw RuntimeError(
        "mT needs a matrix or a batch of them, but got sizes {}\nx[:, None] makes a "
        "column",
        tuple_text(input.sizes()));
  }
  return transpose(input, -2, -1);
}

Tensor reverse_dims(const Tensor& input) {
  if (input.is_sparse() && input.rank() == 2) return swap_dims("PermuteBackward0", input, 0, 1, {});
  DimVector order;
  for (int d = input.rank(); d-- > 0;) order.push_back(d);
  return permute(input, order);
}

Tensor permute(const Tensor& input, IntSpan dims) {
  const auto change = [&](Layout& layout) { permute_in(layout, input, dims); };
  if (needs_no_scope(input)) return make_view_by<Remeasure::kNo>(input, change);
  OpScope op(kPermute, {&input});
  Layout layout = input.layout();
  change(layout);
  if (op.records()) {
    std::vector<int64_t> inverse(dims.size());
    for (int d = 0; d < input.rank(); ++d) inverse[wrap_dim(dims[d], input.rank())] = d;
    op.derive(0, {}, [inverse](const Backward& b) { return permute(b.grad, inverse); });
  }
  return op.view(std::move(layout));
}

Tensor movedim(const Tensor& input, IntSpan source, IntSpan destination) {
  if (source.size() != destination.size()) {
    throw RuntimeError("source {} and destination {} must name equally many dimensions",
                       tuple_text(source), tuple_text(destination));
  }
  const int rank = input.rank();
  const DimSet moved = wrap_dims(source, rank);
  const DimSet taken = wrap_dims(destination, rank);
  if (rank == 0) return alias(input);
  DimVector order(rank, 0);
  for (size_t i = 0; i < source.size(); ++i) order[wrap_dim(destination[i], rank)] = source[i];
  for (int place = 0, staying = 0; place < rank; ++place) {
    if (taken[place]) continue;
    while (moved[staying]) ++staying;
    order[place] = staying++;
  }
  return permute(input, order);
}

Tensor select(const Tensor& input, int64_t dim, int64_t index) {
  return view_by(kSelect, input, [&](Layout& layout) {
    select_in(layout, wrap_real_dim(dim, input.rank()), index);
  });
}

Tensor slice(const Tensor& input, int dim, int64_t start, int64_t stop) {
  return view_by(kSlice, input, [&](Layout& layout) { slice_in(layout, dim, start, stop, 1); });
}

Tensor narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  if (input.rank() == 0) {
    throw RuntimeError("narrow needs a dimension, but the tensor is zero-dimensional");
  }
  if (length < 0) throw RuntimeError("narrow's length is {}\nhelp: give 0 or more", length);
  const int d = wrap_dim(dim, input.rank());
  const int64_t size = input.size(d);
  if (start < -size || start > size) {
    throw IndexError("start {} is out of range for dim {}: it must be from {} to {}", start, d,
                     -size, size);
  }
  const int64_t first = start < 0 ? start + size : start;
  if (length > size - first) {
    throw RuntimeError(
        "start {} and length {} pass the end of dim {}, whose size is {}\nthe "
        "length can be at most {}",
        start, length, d, size, size - first);
  }
  return slice(input, d, first, first + length);
}

Tensor diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  return view_by(kDiagonal, input,
                 [&](Layout& layout) { layout = diagonal_layout(layout, offset, dim1, dim2); });
}

Tensor unfold(const Tensor& input, int64_t dim, int64_t size, int64_t step) {
  return view_by(kUnfold, input, [&](Layout& layout) {
    const int d = wrap_dim(dim, input.rank());
    const int64_t length = input.rank() == 0 ? 1 : input.size(d);
    if (size < 0 || size > length) {
      throw RuntimeError("windows of size {} do not fit dim {}; the size must be from 0 to {}",
                         size, d, length);
    }
    if (step <= 0) throw RuntimeError("unfold's step must be positive, not {}", step);
    if (layout.rank() == 0) return layout.push_back(size, 1);
    layout.push_back(size, layout.stride(d));
    layout.sizes()[d] = checked_add((length - size) / step, 1);
    layout.strides()[d] = checked_mul(layout.stride(d), step);
  });
}

Tensor squeeze_all(const Tensor& input, Destination into) {
  return squeeze_as("SqueezeBackward0", "SqueezeBackward3", input, {}, into);
}

Tensor squeeze(const Tensor& input, int64_t dim, Destination into) {
  return squeeze_as("SqueezeBackward1", "SqueezeBackward4", input, IntSpan(&dim, 1), into);
}

Tensor squeeze_each(const Tensor& input, IntSpan dims, Destination into) {
  return squeeze_as("SqueezeBackward2", "SqueezeBackward5", input, dims, into);
}

Tensor unsqueeze(const Tensor& input, int64_t dim, Destination into) {
  const auto change = [=](Layout& layout) {
    unsqueeze_in(layout, wrap_dim(dim, layout.rank() + 1));
  };
  if (needs_no_scope(input, into)) return make_view_by<Remeasure::kNo>(input, change);
  OpScope op(kUnsqueeze, {&input}, into);
  if (into.is_in_place()) op.rename("UnsqueezeBackward1");
  op.derive(0, {}, reshape_back);
  Layout layout = input.layout();
  change(layout);
  return op.view(std::move(layout));
}

Tensor atleast(const Tensor& input, int rank) {
  if (input.rank() >= rank) return input;
  OpScope op(kUnsqueeze, {&input});
  if (input.rank() == 0) op.rename("ViewBackward0");
  op.derive(0, {}, reshape_back);
  Layout layout = input.layout();
  while (layout.rank() < rank) unsqueeze_in(layout, layout.rank() == 2 ? 2 : 0);
  return op.view(std::move(layout));
}

Tensor expand(const Tensor& input, IntSpan sizes) {
  OpScope op(kExpand, {&input});
  // The engine sums what was stretched. For one number, PyTorch does so even if nothing was.
  op.derive(0, {},
            [](const Backward& b) { return b.sizes.empty() ? sum(b.grad, {}, false) : b.grad; });
  return op.view(expanded_layout(input.layout(), sizes));
}

std::vector<Tensor> broadcast_tensors(TensorSpan tensors) {
  DimVector sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) {
    results.push_back(same(tensor.sizes(), sizes) ? tensor : expand(tensor, sizes));
  }
  return results;
}

std::vector<Tensor> meshgrid(TensorSpan tensors, std::optional<std::string_view> indexing) {
  if (tensors.empty()) throw RuntimeError("meshgrid needs at least one tensor");
  if (indexing && indexing != "ij" && indexing != "xy") {
    throw RuntimeError(R"(indexing must be "ij" or "xy", not "{}")", *indexing);
  }
  const bool swapped = indexing == "xy" && tensors.size() >= 2;
  const auto dim_of = [&](size_t i) { return swapped && i < 2 ? 1 - i : i; };
  DimVector sizes(tensors.size(), 0);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (tensor.rank() > 1 || tensor.dtype() != tensors[0].dtype() ||
        tensor.device() != tensors[0].device()) {
      throw RuntimeError(
          "meshgrid needs vectors of one dtype and device, but input {} is {} {} on {}", i,
          tuple_text(tensor.sizes()), name_of(tensor.dtype()), name_of(tensor.device()));
    }
    sizes[dim_of(i)] = tensor.numel();
  }
  std::vector<Tensor> grids;
  for (size_t i = 0; i < tensors.size(); ++i) {
    DimVector line(tensors.size(), 1);
    line[dim_of(i)] = tensors[i].numel();
    grids.push_back(expand(view(tensors[i], line), sizes));
  }
  return grids;
}

}  // namespace tsh

#include "runtime/ops/views.h"

#include "runtime/alias/write_gate.h"
#include "runtime/autograd/strided.h"
#include "runtime/core/error.h"
#include "runtime/ops/reshape.h"
#include "runtime/sparse/ops.h"

namespace tsh {
namespace {

[[gnu::flatten]] Tensor swap_dims(std::string_view node, const Tensor& input, int64_t dim0,
                                  int64_t dim1, const Destination& into) {
  if (!into.is_fresh()) check_recording({&input}, into);
  note_use(input);
  const int a = wrap_dim(dim0, input.rank());
  const int b = wrap_dim(dim1, input.rank());
  if (input.is_sparse()) return sparse::transpose(node, input, a, b, into);
  return rearranged_by(
      node, input,
      [&](Layout& layout) {
        if (a == b) return;
        std::swap(layout.sizes()[a], layout.sizes()[b]);
        std::swap(layout.strides()[a], layout.strides()[b]);
      },
      [=](const Backward& back) { return transpose(back.grad, a, b); }, into);
}

Layout expanded(const Layout& old, IntSpan sizes) {
  const auto refuse = [&](const std::string& why) {
    return RuntimeError("cannot expand sizes {} to {}: {}", tuple_text(old.sizes()),
                        tuple_text(sizes), why);
  };
  const auto added = static_cast<int>(std::ssize(sizes) - old.rank());
  if (added < 0) throw refuse("expand can add dimensions, but not drop them");
  Layout layout(SizesAndStrides(sizes.size()), old.offset);
  for (int d = layout.rank(); d-- > 0;) {
    if (sizes[d] == -1 && d < added) throw refuse(fmt::format("new dim {} has no size to keep", d));
    const int64_t size = d < added ? 1 : old.size(d - added);
    const int64_t wanted = sizes[d] == -1 ? size : sizes[d];
    if (wanted != size && size != 1) {
      throw refuse(fmt::format(
          "dim {} has size {}, and only size 1 can stretch\nhelp: repeat makes copies side by side",
          d - added, size));
    }
    layout.sizes()[d] = wanted;
    if (wanted != size || old.rank() == 0) continue;
    layout.strides()[d] =
        d < added ? checked_mul(layout.size(d + 1), layout.stride(d + 1)) : old.stride(d - added);
  }
  element_count(layout.sizes());
  return layout;
}

[[noreturn, gnu::noinline]] void refuse_step(int64_t step, int dim) {
  throw ValueError(
      "a slice's step must be positive, not {}{}", step,
      step < 0 ? fmt::format("\nstrides are never negative; flip({}) makes a reversed copy", dim)
               : "");
}

// PyTorch has a node for each way to name the dimensions. Without `dims`, all may go.
Tensor squeeze_as(std::string_view node, std::string_view node_in_place, const Tensor& input,
                  std::optional<IntSpan> dims, const Destination& into) {
  if (!into.is_fresh()) check_recording({&input}, into);
  note_use(input);
  DimSet dropped = dims ? wrap_dims(*dims, input.rank()) : DimSet().set();
  for (int d = 0; d < input.rank(); ++d) dropped[d] = dropped[d] && input.size(d) == 1;
  const auto drop = [&](Layout& layout) {
    for (int d = layout.rank(); d-- > 0;) {
      if (dropped[d]) layout.erase(d);
    }
  };
  // If nothing went, the gradient is passed on as it is, and so no leaf takes it over.
  const auto restore = [dropped](const Backward& b) {
    Tensor grad = b.grad;
    for (int64_t d = 0; d < std::ssize(b.sizes); ++d) grad = dropped[d] ? unsqueeze(grad, d) : grad;
    return grad;
  };
  return rearranged_by(into.is_fresh() ? node : node_in_place, input, drop, restore, into);
}

inline void skip_elements(Layout& layout, int dim, int64_t count) {
  layout.offset = checked_add(layout.offset, checked_mul(count, layout.stride(dim)));
}

}  // namespace

Tensor alias(const Tensor& input) {
  return rearranged_by("AliasBackward0", input, [](Layout& /*layout*/) {}, pass_through);
}

Tensor detach(const Tensor& input, Destination into) {
  if (into.is_fresh()) return shallow_copy(input, Counter::kShared);
  if (input.base())
    throw RuntimeError("a view cannot be detached in place\nhelp: use x = x.detach()");
  autograd::detach_in_place(input);
  return input;
}

Layout explicit_layout(IntSpan sizes, IntSpan strides, int64_t offset) {
  if (sizes.size() != strides.size()) {
    throw RuntimeError(
        "sizes {} and strides {} differ in length\nhelp: give one stride for each size",
        tuple_text(sizes), tuple_text(strides));
  }
  element_count(sizes);
  if (std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; })) {
    throw RuntimeError(
        "strides {} hold a negative one, which PyTorch lacks\nhelp: flip makes a reversed copy",
        tuple_text(strides));
  }
  if (offset < 0) throw RuntimeError("storage offset {} is negative\nhelp: give 0 or more", offset);
  return {{sizes, strides}, offset};
}

Tensor as_strided(const Tensor& input, IntSpan sizes, IntSpan strides,
                  std::optional<int64_t> offset, Destination into) {
  Recorder recorder(into.is_fresh() ? "AsStridedBackward0" : "AsStridedBackward1", {&input}, into);
  const Layout seen = explicit_layout(sizes, strides, offset.value_or(input.offset()));
  recorder.derive(0, {}, [of = input.layout(), seen](const Backward& b) {
    return autograd::as_strided_gradient(b.grad, of, seen);
  });
  return recorder.finish_view(into.is_fresh() ? make_view(input, seen)
                                              : change_layout(input, seen));
}

Tensor transpose(const Tensor& input, int64_t dim0, int64_t dim1, Destination into) {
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
  return rearranged_by(
      "PermuteBackward0", input,
      [](Layout& layout) {
        std::ranges::reverse(layout.sizes());
        std::ranges::reverse(layout.strides());
      },
      [](const Backward& b) { return reverse_dims(b.grad); });
}

Tensor permute(const Tensor& input, IntSpan dims) {
  note_use(input);
  if (std::ssize(dims) != input.rank()) {
    throw RuntimeError("permute got the order {} for a {}-d tensor\nhelp: name each dimension once",
                       tuple_text(dims), input.rank());
  }
  wrap_dims(dims, input.rank());
  std::vector<int64_t> inverse(autograd::requires_grad(input) ? dims.size() : 0);
  for (int64_t d = 0; d < std::ssize(inverse); ++d) inverse[wrap_dim(dims[d], input.rank())] = d;
  return rearranged_by(
      "PermuteBackward0", input,
      [&](Layout& layout) {
        const Layout old = layout;
        for (int d = 0; d < old.rank(); ++d) {
          const int from = wrap_dim(dims[d], old.rank());
          layout.sizes()[d] = old.size(from);
          layout.strides()[d] = old.stride(from);
        }
      },
      [inverse](const Backward& b) { return permute(b.grad, inverse); });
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

void check_step(int64_t step, int dim) {
  if (step <= 0) refuse_step(step, dim);
}

void select_in(Layout& layout, int dim, int64_t index) {
  skip_elements(layout, dim, wrap_index(index, layout.size(dim), dim));
  layout.erase(dim);
}

void slice_in(Layout& layout, int dim, std::optional<int64_t> start, std::optional<int64_t> stop,
              int64_t step) {
  check_step(step, dim);
  const int64_t size = layout.size(dim);
  const auto clamp = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  const int64_t first = clamp(start.value_or(0));
  const int64_t length = clamp(stop.value_or(size)) - first;
  skip_elements(layout, dim, first);
  layout.sizes()[dim] = std::max<int64_t>(length, 0);
  if (step == 1) return;
  if (length > 0) layout.sizes()[dim] = 1 + (length - 1) / step;
  layout.strides()[dim] = checked_mul(layout.stride(dim), step);
}

void unsqueeze_in(Layout& layout, int dim) {
  layout.insert(dim, 1,
                dim < layout.rank() ? checked_mul(layout.size(dim), layout.stride(dim)) : 1);
}

Tensor select(const Tensor& input, int64_t dim, int64_t index) {
  note_use(input);
  const int d = wrap_real_dim(dim, input.rank());
  return view_by("SelectBackward0", input, [&](Layout& layout) { select_in(layout, d, index); });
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
  return view_by("SliceBackward0", input,
                 [&](Layout& layout) { slice_in(layout, d, first, first + length, 1); });
}

Layout diagonal_layout(const Layout& layout, int64_t offset, int64_t dim1, int64_t dim2) {
  const int rows = wrap_dim(dim1, layout.rank());
  const int columns = wrap_dim(dim2, layout.rank());
  if (rows == columns) {
    throw RuntimeError("a diagonal needs two different dimensions, but {} and {} are the same",
                       dim1, dim2);
  }
  offset = std::clamp(offset, -layout.size(rows), layout.size(columns));
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const int64_t length =
      std::min(layout.size(rows) - first_row, layout.size(columns) - first_column);
  Layout result = layout;
  if (length > 0) {
    skip_elements(result, rows, first_row);
    skip_elements(result, columns, first_column);
  }
  result.erase(std::max(rows, columns));
  result.erase(std::min(rows, columns));
  result.push_back(length, checked_add(layout.stride(rows), layout.stride(columns)));
  return result;
}

Tensor diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  return view_by("DiagonalBackward0", input,
                 [&](Layout& layout) { layout = diagonal_layout(layout, offset, dim1, dim2); });
}

Tensor unfold(const Tensor& input, int64_t dim, int64_t size, int64_t step) {
  note_use(input);
  const int d = wrap_dim(dim, input.rank());
  const int64_t length = input.rank() == 0 ? 1 : input.size(d);
  if (size < 0 || size > length) {
    throw RuntimeError("windows of size {} do not fit dim {}; the size must be from 0 to {}", size,
                       d, length);
  }
  if (step <= 0) throw RuntimeError("unfold's step must be positive, not {}", step);
  return view_by("UnfoldBackward0", input, [&](Layout& layout) {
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
  if (!into.is_fresh()) check_recording({&input}, into);
  note_use(input);
  const int d = wrap_dim(dim, input.rank() + 1);
  return rearranged_by(
      into.is_fresh() ? "UnsqueezeBackward0" : "UnsqueezeBackward1", input,
      [&](Layout& layout) { unsqueeze_in(layout, d); }, reshape_back, into);
}

Tensor atleast(const Tensor& input, int rank) {
  if (input.rank() >= rank) return input;
  return rearranged_by(
      input.rank() == 0 ? "ViewBackward0" : "UnsqueezeBackward0", input,
      [&](Layout& layout) {
        while (layout.rank() < rank) unsqueeze_in(layout, layout.rank() == 2 ? 2 : 0);
      },
      reshape_back);
}

Tensor expand(const Tensor& input, IntSpan sizes) {
  return rearranged_by(
      "ExpandBackward0", input, [&](Layout& layout) { layout = expanded(layout, sizes); },
      // The engine sums what was stretched. For one number, PyTorch does so even if nothing was.
      [](const Backward& b) { return b.sizes.empty() ? sum(b.grad, {}, false) : b.grad; });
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

#include "runtime/ops/views.h"

#include "interp/library/torch/nested.h"
#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/split.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Ints = std::vector<int64_t>;

template <int Rank>
void declare_at_least(OpTable& table, std::string_view name, std::string_view summary,
                      std::string_view example) {
  table
      .add([](const Tensor& x) { return atleast(x, Rank); },
           {name, "input", kView, kFunction, summary, example})
      .overload(
          [](std::span<const Tensor> tensors) {
            std::vector<Tensor> results;
            for (const Tensor& tensor : tensors) results.push_back(atleast(tensor, Rank));
            return results;
          },
          "tensors, *more")
      .overload([] { return std::vector<Tensor>(); }, "");
}

template <Axis Along>
void declare_axis_split(OpTable& table, const Declaration& declaration) {
  table
      .add([](const Tensor& x, int64_t sections) { return split_axis_evenly(x, sections, Along); },
           declaration)
      .overload(
          [](const Tensor& x, const Ints& indices) { return split_axis_at(x, indices, Along); },
          "input, indices");
}

std::vector<Tensor> split_at_tensor(const Tensor& x, const Tensor& indices, int64_t dim) {
  if (indices.rank() > 1 || indices.dtype() != Dtype::kInt64) {
    throw RuntimeError("tensor_split needs an int64 vector of indices, not {} of sizes {}",
                       name_of(indices.dtype()), tuple_text(indices.sizes()));
  }
  const Value list = to_nested_lists(indices);
  if (indices.rank() == 0) return split_evenly(x, list.as_int(), dim);
  return split_at(x, Parameter<Ints>::from({&list, 1}), dim);
}

void declare_reshaping(OpTable& table) {
  table
      .add(view, {"view", "input, size", kView, kMethod,
                  "The same elements under other sizes, or the same bytes as another dtype. Fails "
                  "if the strides do not allow it.",
                  "arange(6).view(2, -1)"})
      .overload(view_as_dtype, "input, dtype");
  table.add([](const Tensor& x, const Tensor& other) { return view(x, other.sizes()); },
            {"view_as", "input, other", kView, kMethod, "view with the sizes of other.",
             "arange(6).view_as(ones(2, 3))"});
  table.add(unflatten, {"unflatten", "input, dim, sizes", kView, kBoth,
                        "Splits one dimension into several.", "ones(2, 6).unflatten(1, (2, 3))"});
  table.add(as_strided,
            {"as_strided", "input, size, stride, storage_offset: SymInt=None", kView,
             kBoth | kInPlace | kFunctionInPlace,
             "Any layout that fits the storage. The offset counts from the storage's start.",
             "arange(6).as_strided((3, 2), (1, 1))"});
  table
      .add(squeeze, {"squeeze", "input, dim", kView, kBoth | kInPlace,
                     "Drops the named dimensions that have size 1; without dim, all that do.",
                     "ones(1, 3, 1).squeeze(0)"})
      .overload(squeeze_all, "input")
      .overload(squeeze_each, "input, dim");
  table.add(unsqueeze, {"unsqueeze", "input, dim", kView, kBoth | kInPlace,
                        "Inserts a dimension of size 1.", "arange(3).unsqueeze(1)"});
  declare_at_least<1>(table, "atleast_1d", "Adds a dimension to each tensor that has none.",
                      "atleast_1d(tensor(1))");
  declare_at_least<2>(table, "atleast_2d", "Adds dimensions until each tensor has two.",
                      "atleast_2d(arange(3))");
  declare_at_least<3>(table, "atleast_3d", "Adds dimensions until each tensor has three.",
                      "atleast_3d(arange(3))");
  table.add(detach,
            {"detach", "input", kView, kBoth | kInPlace | kFunctionInPlace,
             "Shares the storage and the version counter, but has no _base.", "ones(2).detach()"});
  table.add([](const Tensor& x) { return shallow_copy(x, Counter::kOwn); },
            {"data", "input", kView, kProperty,
             "Shares the storage alone, so writes through it escape _version. Assigning to it "
             "rebinds the tensor.",
             "ones(2).data"});
}

void declare_reordering(OpTable& table) {
  table.add(transpose_matrix, {"t", "input", kView, kBoth | kInPlace, "Transposes a matrix.",
                               "arange(6).view(2, 3).t()"});
  table.add(reverse_dims,
            {"T", "input", kView, kProperty, "Reverses the dimensions.", "arange(6).view(2, 3).T"});
  table.add(transpose_last_two, {"mT", "input", kView, kProperty,
                                 "Transposes each matrix of a batch.", "ones(2, 1, 3).mT"});
  table.add(transpose,
            {"transpose swapaxes swapdims", "input, dim0|axis0, dim1|axis1", kView,
             kBoth | kInPlace, "Swaps two dimensions.", "ones(2, 1, 3).transpose(0, 2)"});
  table.add(permute, {"permute", "input, dims", kView, kBoth,
                      "Puts the dimensions in the given order.", "ones(2, 1, 3).permute(2, 0, 1)"});
  table
      .add([](const Tensor& x, int64_t from,
              int64_t to) { return movedim(x, {&from, 1}, {&to, 1}); },
           {"movedim moveaxis", "input, source, destination", kView, kBoth,
            "Moves dimensions, keeping the order of the rest.", "ones(2, 1, 3).movedim(0, -1)"})
      .overload(movedim, "input, source, destination");
}

void declare_windows(OpTable& table) {
  table.add(select, {"select", "input, dim, index: SymInt", kView, kBoth,
                     "One position along a dimension, which goes away.",
                     "arange(6).view(2, 3).select(1, 0)"});
  table.add(narrow, {"narrow", "input, dim, start, length: SymInt", kView, kBoth,
                     "A run of positions along a dimension.", "arange(6).narrow(0, 2, 3)"});
  table.add(diagonal, {"diagonal", "input, offset=0, dim1=0, dim2=1", kView, kBoth,
                       "A diagonal of two dimensions, as the last dimension.",
                       "arange(9).view(3, 3).diagonal(1)"});
  table.add(unfold, {"unfold", "input, dimension, size, step", kView, kMethod,
                     "Sliding windows, which share elements if step is less than size.",
                     "arange(5).unfold(0, 3, 1)"});
  table.add(expand,
            {"expand", "input, size", kView, kMethod,
             "Stretches dimensions of size 1 by giving them stride 0.", "arange(3).expand(2, 3)"});
  table.add([](const Tensor& x, const Tensor& other) { return expand(x, other.sizes()); },
            {"expand_as", "input, other", kView, kMethod, "expand to the sizes of other.",
             "arange(3).expand_as(ones(2, 3))"});
  table.add(expand, {"broadcast_to", "input, size", kView, kBoth, "The same as expand.",
                     "broadcast_to(arange(3), (2, 3))"});
  table.add(broadcast_tensors,
            {"broadcast_tensors", "tensors, *more", kView, kFunction,
             "Expands all to their common sizes.", "broadcast_tensors(ones(2, 1), arange(3))"});
  table.add(meshgrid, {"meshgrid", "tensors, *more, indexing=None", kView, kFunction,
                       "Expands vectors into grids of coordinates.",
                       "meshgrid(arange(2), arange(3), indexing='ij')"});
}

void declare_splits(OpTable& table) {
  const auto by_sizes = [](const Tensor& x, const Ints& sizes, int64_t dim) {
    return split_with_sizes(x, sizes, dim);
  };
  table
      .add(split, {"split", "input|tensor, split_size|split_size_or_sections: SymInt, dim=0", kView,
                   kBoth, "Pieces of one size, or of the listed sizes.", "arange(5).split(2)"})
      .overload(by_sizes, "input|tensor, split_size|split_size_or_sections, dim=0");
  table.add(by_sizes, {"split_with_sizes", "input, split_sizes, dim=0", kView, kBoth,
                       "Pieces of the listed sizes.", "arange(5).split_with_sizes([1, 4])"});
  table.add(chunk, {"chunk", "input, chunks, dim=0", kView, kBoth,
                    "At most so many pieces, of one size but for the last.", "arange(5).chunk(2)"});
  table
      .add(split_at_tensor, {"tensor_split", "input, tensor_indices_or_sections, dim=0", kView,
                             kBoth, "Exactly so many pieces, or pieces between the listed indices.",
                             "arange(5).tensor_split(3)"})
      .overload(split_evenly, "input, sections, dim=0")
      .overload([](const Tensor& x, const Ints& indices,
                   int64_t dim) { return split_at(x, indices, dim); },
                "input, indices, dim=0");
  declare_axis_split<Axis::kHorizontal>(
      table, {"hsplit", "input, sections", kView, kBoth,
              "tensor_split by columns, into equal pieces.", "ones(2, 4).hsplit(2)"});
  declare_axis_split<Axis::kVertical>(
      table, {"vsplit", "input, sections", kView, kBoth, "tensor_split by rows, into equal pieces.",
              "ones(4, 2).vsplit(2)"});
  declare_axis_split<Axis::kDepth>(
      table, {"dsplit", "input, sections", kView, kBoth,
              "tensor_split along dim 2, into equal pieces.", "ones(1, 1, 4).dsplit(2)"});
  table.add(unbind, {"unbind", "input, dim=0", kView, kBoth,
                     "Every position along a dimension, which goes away.", "eye(2).unbind(1)"});
}

}  // namespace

void declare_view_ops(OpTable& table) {
  table.start_family("Always an alias");
  declare_reshaping(table);
  declare_reordering(table);
  declare_windows(table);
  declare_splits(table);
}

}  // namespace tsh::interp

#include <algorithm>
#include <numeric>

#include "interp/library/torch/buffers.h"
#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/engine/strided_gradients.h"
#include "runtime/ops/split.h"

namespace tsh::interp {
namespace {

// Whether PyTorch finds no one order for the dimensions, even among the `formats` that may be
// meant.
bool has_ambiguous_order(const Layout& layout, std::span<const Value> formats, bool is_strict) {
  const auto fits = [&](const Value& format) {
    return is_contiguous(layout, Parameter<MemoryFormat>::from({&format, 1}));
  };
  const bool has_ties = std::ranges::count(layout.sizes(), 1) > 0 ||
                        std::ranges::adjacent_find(layout.strides()) != layout.strides().end();
  if (has_ties && std::ranges::count_if(formats, fits) != 1) return true;
  if (!is_strict || layout.rank() < 2 ||
      is_contiguous(layout) != is_contiguous(layout, MemoryFormat::kChannelsLast))
    return false;
  const DimVector order = dim_order(layout);
  return order.end() != std::ranges::adjacent_find(order, [&](int64_t outer, int64_t inner) {
           return layout.strides()[inner] == 0 ||
                  layout.strides()[outer] <= layout.strides()[inner];
         });
}

Value checked_dim_order(const Tensor& x, const Value& check) {
  require_strided(x, IfSparse::kChecked);
  const bool is_list = check.try_as<List>() != nullptr;
  const Argument formats = is_list ? *sequence_items(check) : Argument();
  if (!(is_list || check.is(Kind::kBool)) ||
      !std::ranges::all_of(formats, Parameter<MemoryFormat>::accepts)) {
    throw TypeError(
        "dim_order() needs a bool or a list of memory formats for 'ambiguity_check', but got {}",
        repr(check));
  }
  if ((is_list || truthy(check)) && has_ambiguous_order(x.layout(), formats, truthy(check))) {
    throw RuntimeError(
        "sizes {} and strides {} fit more than one order of the dimensions\nhelp: leave "
        "ambiguity_check out, or list memory formats of which just one fits",
        tuple_text(x.sizes()), tuple_text(x.strides()));
  }
  return to_value(IntSpan(dim_order(x.layout())));
}

Tensor empty_permuted(IntSpan size, IntSpan order, const TensorOptions& options) {
  DimVector all(size.size(), 0);
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) {
    throw RuntimeError(
        "the physical layout {} is no order of the dimensions of sizes {}\nhelp: name each once, "
        "counting from 0",
        tuple_text(order), tuple_text(size));
  }
  return uninitialized(layout_in_order(size, order), options);
}

Tensor sum_to_size(const Tensor& x, IntSpan size) {
  if (!broadcasts_to(size, x.sizes())) {
    throw RuntimeError(
        "sizes {} cannot be summed to {}, which do not broadcast to them\nhelp: keep each size or "
        "make it 1, or drop leading ones",
        tuple_text(x.sizes()), tuple_text(size));
  }
  return size.empty() ? sum(x, {}, false) : autograd::sum_to(x, size);
}

}  // namespace

void declare_layout_ops(OpTable& table) {
  using enum OpKind;
  table.start_family("Layout");
  table.add(checked_dim_order, {"dim_order", "input, *, ambiguity_check=False", kInspects, kMethod,
                                "The dimensions as they lie in memory, from the outermost.",
                                "ones(2, 3, 4).permute(2, 0, 1).dim_order()"});
  table.add(empty_permuted, {"empty_permuted", "size, physical_layout", kCreates, kFunction,
                             "As empty, with the dim_order that is given.",
                             "empty_permuted((2, 3, 4), (2, 0, 1)).stride()"});
  table.add(frombuffer,
            {"frombuffer", "buffer, *, dtype, count=-1, offset=0, requires_grad=False", kCreates,
             kFunction, "A vector on the memory of a bytearray. The offset counts bytes.",
             "frombuffer(bytearray([1, 0, 2, 0]), dtype=int16)"});
  table.add([](const Tensor& x, int64_t size,
               int64_t dim) { return untracked_pieces(split(x, size, dim)); },
            {"unsafe_split", "input, split_size: SymInt, dim=0", kView, kBoth,
             "As split, but each piece has no _base and a version counter of its own, so autograd "
             "does not see a write through another.",
             "arange(5).unsafe_split(2)"});
  table.add([](const Tensor& x, int64_t chunks,
               int64_t dim) { return untracked_pieces(chunk(x, chunks, dim)); },
            {"unsafe_chunk", "input, chunks, dim=0", kView, kBoth,
             "As chunk, with the pieces of unsafe_split.", "arange(5).unsafe_chunk(2)"});
  table.add(sum_to_size, {"sum_to_size", "input, size", kComputes, kMethod,
                          "Sums what broadcasting from size would stretch. Returns the input "
                          "itself if that is nothing.",
                          "ones(2, 3).sum_to_size(1, 3)"});
}

}  // namespace tsh::interp

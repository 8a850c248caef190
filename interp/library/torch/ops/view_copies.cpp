#include "runtime/ops/view_copies.h"

#include "interp/library/torch/op_table.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh::interp {
namespace {

// NAME_copy, from the function of the view NAME and the types of its arguments.
template <auto View, typename... Rest>
Tensor copied_view(const Tensor& x, Rest... rest, Destination into) {
  const auto take_view = [&] {
    if constexpr (std::is_invocable_v<decltype(View), Tensor, Rest..., Destination>) {
      return View(x, rest..., {});
    } else {
      return View(x, rest...);
    }
  };
  return copy_of_view(x, take_view, into);
}

void declare_copies_of_views(OpTable& table) {
  const auto copy = [](std::string_view name, std::string_view signature, std::string_view summary,
                       std::string_view example) {
    return Declaration{name, signature, OpKind::kCopy, kFunction | kOut, summary, example};
  };
  table.add(copied_view<alias>,
            copy("alias_copy", "input", "A contiguous copy.", "alias_copy(eye(2).t())"));
  table.add(copied_view<as_strided, IntSpan, IntSpan, std::optional<int64_t>>,
            copy("as_strided_copy", "input, size, stride, storage_offset: SymInt=None",
                 "A contiguous copy of as_strided.", "as_strided_copy(arange(4), (3, 2), (1, 1))"));
  table.add(copied_view<diagonal, int64_t, int64_t, int64_t>,
            copy("diagonal_copy", "input, offset=0, dim1=0, dim2=1",
                 "A contiguous copy of diagonal.", "diagonal_copy(eye(3))"));
  table.add(copied_view<expand, IntSpan>,
            copy("expand_copy", "input, size", "A contiguous copy of expand.",
                 "expand_copy(arange(3), (2, 3))"));
  table.add(narrow_copy,
            {"narrow_copy", "input, dim, start: SymInt, length: SymInt", OpKind::kCopy,
             kBoth | kOut, "A contiguous copy of narrow.", "arange(6).narrow_copy(0, 2, 3)"});
  table.add(copied_view<permute, IntSpan>,
            copy("permute_copy", "input, dims", "A contiguous copy of permute.",
                 "permute_copy(ones(2, 1, 3), (2, 0, 1))"));
  table
      .add(copied_view<squeeze, int64_t>,
           copy("squeeze_copy", "input, dim", "A contiguous copy of squeeze.",
                "squeeze_copy(ones(1, 3, 1), 0)"))
      .overload(copied_view<squeeze_all>, "input")
      .overload(copied_view<squeeze_each, IntSpan>, "input, dim");
  table.add(copied_view<transpose_matrix>,
            copy("t_copy", "input", "A contiguous copy of t.", "t_copy(arange(6).view(2, 3))"));
  table.add(copied_view<transpose, int64_t, int64_t>,
            copy("transpose_copy", "input, dim0, dim1", "A contiguous copy of transpose.",
                 "transpose_copy(ones(2, 1, 3), 0, 2)"));
  table.add(copied_view<unfold, int64_t, int64_t, int64_t>,
            copy("unfold_copy", "input, dimension, size, step",
                 "A contiguous copy of unfold, whose windows share nothing.",
                 "unfold_copy(arange(5), 0, 3, 1)"));
  table.add(copied_view<unsqueeze, int64_t>,
            copy("unsqueeze_copy", "input, dim", "A contiguous copy of unsqueeze.",
                 "unsqueeze_copy(arange(3), 1)"));
  table
      .add(
          [](const Tensor& x, IntSpan size, Destination into) {
            return copy_of_view(x, [&] { return reshape(x, size); }, into, "ViewBackward0_copy");
          },
          copy("view_copy", "input, size",
               "A contiguous copy of view. With sizes, it takes any strides.",
               "view_copy(eye(2).t(), (4,))"))
      .overload(copied_view<view_as_dtype, Dtype>, "input, dtype");
}

void declare_writes_into_copies(OpTable& table) {
  using enum OpKind;
  table.add(
      slice_scatter,
      {"slice_scatter", "input, src, dim=0, start: SymInt=None, end: SymInt=None, step: SymInt=1",
       kCopy, kBoth | kOut,
       "A copy with src in a slice. It copies the whole storage, and keeps the strides.",
       "zeros(5).slice_scatter(ones(2), start=1, step=2)"});
  table.add(select_scatter, {"select_scatter", "input, src, dim, index: SymInt", kCopy, kBoth,
                             "As slice_scatter, for the view that select gives.",
                             "zeros(2, 3).select_scatter(ones(2), 1, 0)"});
  table.add(diagonal_scatter, {"diagonal_scatter", "input, src, offset=0, dim1=0, dim2=1", kCopy,
                               kBoth, "As slice_scatter, for the view that diagonal gives.",
                               "zeros(3, 3).diagonal_scatter(ones(2), 1)"});
  table.add(as_strided_scatter,
            {"as_strided_scatter", "input, src, size, stride, storage_offset: SymInt=None", kCopy,
             kBoth, "As slice_scatter, for the view that as_strided gives.",
             "zeros(2, 3).as_strided_scatter(ones(2), (2,), (4,))"});
}

}  // namespace

void declare_view_copy_ops(OpTable& table) {
  table.start_family("Copy in place of a view");
  declare_copies_of_views(table);
  declare_writes_into_copies(table);
}

}  // namespace tsh::interp

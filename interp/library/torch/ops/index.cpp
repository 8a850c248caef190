#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/graph/node.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/interleave.h"
#include "runtime/ops/positions.h"
#include "runtime/ops/subscript.h"

namespace tsh::interp {
namespace {

Tensor repeat_to_size(const Tensor& input, const Operand& repeats, std::optional<int64_t> dim,
                      std::optional<int64_t> output_size) {
  Tensor result = repeat_interleave(input, repeats, dim);
  const int64_t size = result.size(wrap_dim(dim.value_or(0), result.rank()));
  if (output_size.value_or(size) == size) return result;
  throw RuntimeError("output_size is {}, but the repeats add up to {}\nhelp: leave it out",
                     *output_size, size);
}

// `Reduce` is the type of reduce=, in the signatures that have it.
template <typename Source, typename... Reduce>
Tensor scatter_from(const Tensor& input, int64_t dim, const Tensor& index, const Source& source,
                    Reduce... reduce, Destination into) {
  return scatter(input, dim, index, source, into, reduce...);
}

}  // namespace

void declare_index_ops(OpTable& table) {
  using enum OpKind;
  constexpr Forms kUpdate = kBoth | kInPlace;

  table.start_family("Index");
  table.add(index_select,
            {"index_select", "input, dim, index", kCopy, kBoth | kOut,
             "The slices at the listed positions.", "eye(3).index_select(0, tensor([2, 0]))"});
  table.add(
      [](const Tensor& x, int64_t dim, const Tensor& index, bool sparse_grad, Destination into) {
        if (sparse_grad && autograd::requires_grad(x) && autograd::is_recording())
          throw MissingFeature<>(
              "tensorsh leaves out sparse_grad; the gradient is dense without it");
        return gather(x, dim, index, into);
      },
      {"gather", "input, dim, index, *, sparse_grad=False", kCopy, kBoth | kOut,
       "One element for each entry of index, which gives its position along dim.",
       "arange(6).view(2, 3).gather(1, tensor([[2], [0]]))"});
  table.add(take, {"take", "input, index", kCopy, kBoth | kOut,
                   "The elements at positions of the flattened input.",
                   "arange(6).view(2, 3).t().take(tensor([0, 1]))"});
  table.add(take_along_dim, {"take_along_dim", "input, indices, dim=None", kCopy, kBoth | kOut,
                             "As gather, but the other dimensions broadcast.",
                             "arange(6).view(2, 3).take_along_dim(tensor([[2, 0]]), 1)"});
  table.add(masked_select, {"masked_select", "input, mask", kCopy, kBoth | kOut,
                            "The elements where the mask is true, as a vector.",
                            "arange(5).masked_select(arange(5) > 2)"});
  table.add(
      [](const Tensor& x, bool as_tuple, Destination into) {
        if (as_tuple && into.is_out())
          throw RuntimeError(
              "nonzero cannot store a tuple in out=\nhelp: use out.unbind(1) afterwards");
        return as_tuple ? to_value(nonzero_by_dim(x)) : to_value(nonzero(x, into));
      },
      {"nonzero", "input, *, as_tuple=False", kComputes, kBoth | kOut,
       "The indices of the nonzero elements.", "eye(2).nonzero()"});
  table.add([](const Tensor& x) { return nonzero(x); },
            {"argwhere", "input", kComputes, kBoth, "The same as nonzero.", "eye(2).argwhere()"});
  table
      .add(repeat_to_size,
           {"repeat_interleave", "input, repeats, dim=None, *, output_size: SymInt=None", kCopy,
            kBoth, "Repeats each element, or each slice, where it stands.",
            "arange(3).repeat_interleave(2)"})
      .overload(
          [](const Tensor& repeats) {
            return repeat_interleave(arange(0, repeats.numel(), 1, TensorOptions().like(repeats)),
                                     repeats, 0);
          },
          "repeats");

  table.add(index_put, {"index_put", "input, indices, values, accumulate=False", kCopy,
                        kUpdate | kFunctionInPlace,
                        "input[indices] = values, or += with repeated indices counted each time.",
                        "zeros(3).index_put_((tensor([0, 0]),), ones(2), accumulate=True)"});
  table.add(index_add, {"index_add", "input, dim, index, source, *, alpha=1", kCopy, kUpdate | kOut,
                        "Adds the slices of source at the listed positions.",
                        "zeros(3).index_add_(0, tensor([2, 2]), ones(2))"});
  table.add(index_reduce,
            {"index_reduce", "input, dim, index, source, reduce, *, include_self=True", kCopy,
             kUpdate | kOut, R"(As index_add, with "prod", "mean", "amax" or "amin".)",
             "ones(3).index_reduce_(0, tensor([2, 2]), tensor([3.0, 4]), 'prod')"});
  table.add(index_copy, {"index_copy", "input, dim, index, source", kCopy, kUpdate | kOut,
                         "Copies the slices of source to the listed positions.",
                         "zeros(3).index_copy_(0, tensor([2]), ones(1))"});
  table.add(index_fill, {"index_fill", "input, dim, index, value", kCopy, kUpdate,
                         "Sets the slices at the listed positions to one value.",
                         "zeros(2, 3).index_fill_(1, tensor([0, 2]), 7)"});
  table
      .add(scatter_from<Tensor>,
           {"scatter", "input, dim, index, src", kCopy, kUpdate | kOut,
            "The reverse of gather: stores each element where its entry of index says.",
            "zeros(2, 3).scatter_(1, tensor([[2], [0]]), 1)"})
      .overload(scatter_from<Scalar>, "input, dim, index, value")
      .overload(scatter_from<Tensor, std::string_view>, "input, dim, index, src, *, reduce")
      .overload(scatter_from<Scalar, std::string_view>, "input, dim, index, value, *, reduce");
  table.add(scatter_add,
            {"scatter_add", "input, dim, index, src", kCopy, kUpdate | kOut,
             "As scatter, but adds.", "zeros(2).scatter_add_(0, tensor([1, 1, 0]), ones(3))"});
  table.add(scatter_reduce,
            {"scatter_reduce", "input, dim, index, src, reduce, *, include_self=True", kCopy,
             kUpdate | kOut, R"(As scatter_add, with "sum", "prod", "mean", "amax" or "amin".)",
             "zeros(2).scatter_reduce_(0, tensor([1, 1, 0]), arange(3.0), 'amax')"});
  table.add(put, {"put", "input, index, source, accumulate=False", kCopy, kUpdate,
                  "The reverse of take: stores at positions of the flattened input.",
                  "zeros(2, 3).t().put_(tensor([1, -1]), ones(2))"});
  table.add(masked_scatter,
            {"masked_scatter", "input, mask, source", kCopy, kUpdate,
             "Stores the elements of source, in order, where the mask is true.",
             "zeros(3).masked_scatter_(tensor([True, False, True]), arange(1.0, 3))"});

  table.add(tril_indices,
            {"tril_indices", "row, col, offset=0", kCreates, kFunction,
             "The rows and the columns of what tril keeps.", "tril_indices(3, 3, -1)"});
  table.add(triu_indices,
            {"triu_indices", "row, col, offset=0", kCreates, kFunction,
             "The rows and the columns of what triu keeps.", "triu_indices(3, 3, 1)"});
  table.add([](const Tensor& x, const IntOrInts& shape) { return unravel_index(x, shape); },
            {"unravel_index", "indices, shape", kComputes, kFunction,
             "Positions in a flattened tensor, as an index for each dimension.",
             "unravel_index(tensor([1, 5]), (2, 3))"});
}

}  // namespace tsh::interp

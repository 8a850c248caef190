// The operations whose index is a vector of positions, each standing for a whole slice.

#include "runtime/gate/hazards.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/index_checks.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reducing_writes.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kIndexSelect = for_any_dtype({.name = "index_select",
                                               .backward = "IndexSelectBackward0",
                                               .write = kIndexedWrite,
                                               .if_sparse = IfSparse::kLeftOut});
// Unlike kIndexedWrite, it checks out= as that is once resized.
constexpr WritePolicy kSlicesWrite = {.refuses = Refuses::kAnyOverlap};
constexpr OpInfo kIndexCopy = for_any_dtype({"index_copy", "IndexCopyBackward0", kSlicesWrite});
constexpr OpInfo kIndexAdd = {"index_add", "IndexAddBackward0", kSlicesWrite};
constexpr OpInfo kIndexReduce = {"index_reduce", "IndexReduceBackward0", kSlicesWrite};
constexpr OpInfo kIndexFill =
    for_any_dtype({"index_fill",
                   "IndexFillBackward0",
                   {.refuses = Refuses::kAnyOverlap, .allows_expanded = true}});

void require_vector(const Tensor& index, const ErrorClass& error) {
  if (index.rank() <= 1) return;
  throw Error(
      error,
      fmt::format(
          "{} needs a vector of indices, but got sizes {}\nhelp: flatten it, or use x[index]",
          context.operation.name, tuple_text(index.sizes())));
}

// The sizes of `tensor` but for dimension `dim`.
DimVector sizes_of_slice(const Tensor& tensor, int dim) {
  DimVector sizes;
  for (int d = 0; d < tensor.rank(); ++d) {
    if (d != dim) sizes.push_back(tensor.size(d));
  }
  return sizes;
}

// Whole slices along one dimension, one for each entry of a vector.
class Slices {
 public:
  Slices(const Tensor& input, int dim, const Tensor& index, IndexRules rules)
      : index_{index, dim}, rules_(rules) {
    Layout aligned = at_least_vector(index.layout());
    while (aligned.rank() < input.rank() - dim) aligned.push_back(1, 0);
    index_.index = make_view(index, aligned);
  }

  static Layout strided(const Layout& layout, int dim, const Tensor& index) {
    Layout result = at_least_vector(layout);
    result.sizes()[dim] = index.numel();
    result.strides()[dim] = 0;
    return result;
  }

  const Tensor& index() const { return index_.index; }

  Selection operator()(const Layout& layout) const {
    return select_elements(at_least_vector(layout), strided(layout, index_.dim, index_.index),
                           {&index_, 1}, rules_);
  }

  LoneIndex lone(const Layout& layout) const {
    return {strided(layout, index_.dim, index_.index), index_, rules_.allows_negative};
  }

 private:
  DimIndex index_;
  IndexRules rules_;
};

[[noreturn]] void refuse_source(const ErrorClass& error, const Tensor& input, int dim,
                                const Tensor& index, const Tensor& source) {
  const Layout wanted = Slices::strided(input.layout(), dim, index);
  throw Error(error,
              fmt::format("{} indices along dim {} of sizes {} need a source of sizes {}, not {}",
                          index.numel(), dim, tuple_text(input.sizes()),
                          tuple_text(input.rank() == 0 ? IntSpan() : wanted.sizes()),
                          tuple_text(source.sizes())));
}

// For index_add and index_reduce.
void check_combined_slices(const Tensor& input, int dim, const Tensor& index,
                           const Tensor& source) {
  require_vector(index, kIndexError);
  check_index(input, index, IndexDtypes::kInt64OrInt32);
  check_source_dtype(input, source);
  if (source.rank() != input.rank() || !same(at_least_vector(source.layout()).sizes(),
                                             Slices::strided(input.layout(), dim, index).sizes())) {
    const bool lacks_dim = source.rank() == 0 && dim == 0 && index.numel() != 1;
    refuse_source(lacks_dim ? kIndexError : kRuntimeError, input, dim, index, source);
  }
}

// Where PyTorch's index_add and index_reduce work slice by slice, they build one TensorIterator
// from the first slice of each tensor. That refuses a partial overlap of those two, even if the
// whole tensors have gaps and so pass the usual check.
void refuse_overlap_of_first_slices(const IndexedCall& call, const Tensor& input, int dim,
                                    const Tensor& source, const Destination& into) {
  if (into.is_fresh() || input.rank() < 2 || input.numel() == 0 || source.numel() == 0) return;
  const Tensor& destination = into.tensor();
  if (destination.is_sparse() || source.is_sparse() || !destination.shares_storage(source) ||
      !same(destination.sizes(), input.sizes()))
    return;
  const autograd::Pause pause;
  if (pytorch_verdict(select(destination, dim, 0), select(source, dim, 0)) !=
      PyTorchVerdict::kPartial)
    return;
  // These keep `dim`, so that the message shows indices of the whole tensors.
  refuse_overlapping_input(narrow(destination, dim, 0, 1), narrow(source, dim, 0, 1), call.write());
}

// index_copy and index_fill first lay a view over the slices. If the tensor is empty, PyTorch finds
// that view out of bounds before it gets to the index.
const ErrorClass& bad_index_error(const Tensor& input, int dim, const Tensor& index,
                                  const Destination& into) {
  const int64_t room =
      into.is_fresh() ? 0 : into.tensor().storage().nbytes() / input.element_size();
  const bool fits =
      input.numel() > 0 || Slices::strided(input.layout(), dim, index).end_offset() <= room;
  return fits ? kIndexError : kRuntimeError;
}

// PyTorch stores nothing in an empty matrix, and so reads no index until backward.
Tensor store_nothing(const IndexedCall& call, Combine combine, const Tensor& input, int dim,
                     const Tensor& index, const Tensor& source, const Destination& into) {
  OpScope op(call.info, {&input, &source}, into);
  if (combine == Combine::kAdd) {
    op.derive(0, {}, pass_through);
  } else {
    op.derive(0, {only_checked(index)}, pass_through);
  }
  op.derive(1, {index, only_checked(source)},
            [=](const Backward& b) { return index_select(b.grad, dim, b[0]); });
  if (into.is_fresh()) return op.finish(clone(input, MemoryFormat::kContiguous));
  if (into.is_out()) return store_updated(op, call, input, clone(input, MemoryFormat::kContiguous));
  return op.write_in_place(call.write(), [](const WriteGate& /*gate*/) {});
}

}  // namespace

Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index, Destination into) {
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kIndexError);
  check_index(input, index, IndexDtypes::kInt64OrInt32);
  if (input.rank() == 0 && index.numel() != 1) {
    throw RuntimeError("a zero-dimensional tensor takes exactly one index, not {}", index.numel());
  }
  Layout result = contiguous_layout(Slices::strided(input.layout(), d, index).sizes());
  const bool into_packed = into.is_fresh() || is_contiguous(into.tensor().layout()) ||
                           !same(into.tensor().sizes(), result.sizes());
  // PyTorch's kernels for dim 1 and for an empty input raise another error than the rest.
  const bool special = input.rank() > 1 && ((d == 1 && into_packed) || input.numel() == 0);
  const Slices slices(input, d, index, {false, special ? kRuntimeError : kIndexError, true});
  const IndexedCall call(kIndexSelect, &input, {index});
  const Gather gather = {slices, std::move(result), slices.lone(input.layout())};
  if (input.rank() > 0) return read_selection(call, input, gather, into);
  OpScope op(kIndexSelect, {&input}, into);
  op.derive(0, {only_checked(index)}, pass_through);
  return op.store(view(read_selection(call, input, gather), {}), call.write());
}

Tensor index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  Destination into) {
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kIndexError);
  const auto require = [&](bool holds, const ErrorClass& error) {
    if (!holds) refuse_source(error, input, d, index, source);
  };
  require(
      source.rank() == 0 ? index.numel() == 1 : input.rank() == 0 || source.rank() == input.rank(),
      kIndexError);
  check_index(input, index, IndexDtypes::kInt64);
  check_source_dtype(input, source);
  require(same(sizes_of_slice(input, d), sizes_of_slice(source, d)), kRuntimeError);
  require(source.rank() == 0 || source.size(d) == index.numel(), kIndexError);
  const IndexedCall call(kIndexCopy, &source, {index}, SavesUnread::kSource);
  if (element_count(sizes_of_slice(input, d)) == 0)
    return store_nothing(call, Combine::kReplace, input, d, index, source, into);
  const Slices slices(input, d, index, {false, bad_index_error(input, d, index, into)});
  return write_selection(call, input,
                         {.select = slices, .values = source, .indices = {slices.index()}}, into);
}

Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Destination into) {
  const int d = wrap_dim(dim, input.rank());
  check_combined_slices(input, d, index, source);
  const IndexedCall call(kIndexAdd, &source, {index}, SavesUnread::kSource);
  if (input.rank() > 1 && input.numel() == 0)
    return store_nothing(call, Combine::kAdd, input, d, index, source, into);
  // PyTorch hands the first and last dimensions to scatter_add, which raises another error.
  const bool as_scatter = input.rank() > 1 && (d == 0 || d == input.rank() - 1) &&
                          alpha.equals(1) && index.dtype() == Dtype::kInt64;
  if (!as_scatter) refuse_overlap_of_first_slices(call, input, d, source, into);
  Scatter scatter = {Slices(input, d, index, {false, as_scatter ? kRuntimeError : kIndexError}),
                     source, Combine::kAdd};
  if (!alpha.equals(1)) {
    scatter.values = binary<kernels::Multiply>(source, number_like(input, alpha));
    scatter.unscaled = &source;
  }
  return write_selection(call, input, scatter, into);
}

Tensor index_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self, Destination into) {
  if (reduce != "prod" && reduce != "mean" && reduce != "amax" && reduce != "amin") {
    throw RuntimeError(
        "index_reduce has no reduce=\"{}\"\nhelp: give \"prod\", \"mean\", \"amax\" or \"amin\", "
        "or use index_add",
        reduce);
  }
  const int d = wrap_dim(dim, input.rank());
  check_combined_slices(input, d, index, source);
  // PyTorch reduces bools only as whole slices, and has no starting value for them.
  if (input.dtype() == Dtype::kBool && (input.rank() <= 1 || !include_self))
    refuse_dtype(Dtype::kBool, "convert with .int()");
  // Without an index, PyTorch divides nothing, and so takes bools too.
  if (reduce == "mean" && index.numel() == 0 && input.rank() > 1) reduce = "sum";
  // Without include_self, it starts with an index_fill_.
  const ErrorClass& error = include_self ? kIndexError : bad_index_error(input, d, index, into);
  const IndexedCall call(kIndexReduce, &source, {index});
  refuse_overlap_of_first_slices(call, input, d, source, into);
  return reduce_selection(call, input, Slices(input, d, index, {false, error, true}), source,
                          reduce, include_self, into);
}

Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into) {
  OpScope op(kIndexFill, {&input, tensor_in(value)}, into);
  if (value.is_tensor()) op.rename("IndexFillBackward1");
  const Scalar number = fill_value(value, input.device());
  check_index(input, index, IndexDtypes::kInt64, kIndexError);
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kRuntimeError);
  const Slices slices(input, d, index, {true, bad_index_error(input, d, index, into)});
  op.derive(0, {index}, [=](const Backward& b) { return index_fill(b.grad, dim, b[0], 0, {}); });
  // By way of a mask, so that a repeated index counts once.
  op.derive(1, {index}, [=](const Backward& b) {
    if (b.grad.numel() == 0) return index_select(b.grad, dim, b[0]);  // Only to check the index.
    const Tensor none = zeros(contiguous_layout(b.grad.sizes()), {Dtype::kBool, b.grad.device()});
    return where(index_fill(none, dim, b[0], 1, {}), b.grad, 0);
  });
  return op.finish(write_selection({kIndexFill, nullptr, {index}}, input,
                                   {.select = slices,
                                    .values = number_like(input, number),
                                    .format = MemoryFormat::kPreserve,
                                    .indices = {slices.index()}},
                                   into));
}

}  // namespace tsh

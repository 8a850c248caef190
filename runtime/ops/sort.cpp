#include "runtime/ops/sort.h"

#include "kernels/common/backend.h"
#include "kernels/common/sort_key.h"
#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

using kernels::SortMethod;

constexpr WritePolicy kSortWrite = {
    .refuses = Refuses::kNothing, .may_be_output = MayBeOutput::kFirst, .uses_every_element = true};
constexpr OpInfo kArgsort = {"argsort", "", kSortWrite, Gradient::kNone};
constexpr OpInfo kSort = {"sort", "SortBackward0", kSortWrite};
constexpr OpInfo kTopk = {"topk", "TopkBackward0", kSortWrite};

// As many of the sorted positions along `dim` as `layout` has room for.
Tensor first_positions(const Tensor& input, int dim, kernels::Ordering ordering, Layout layout,
                       const Destination& into = {}) {
  OpScope op(kArgsort, {&input}, into);
  return op.produce({std::move(layout), Dtype::kInt64, input.device()}, [&](const WriteGate& gate) {
    if (input.rank() == 0) return zero_elements(gate.backend(), gate.output());
    gate.backend().sort_positions(gate.output(), gate.input(0), dim, ordering);
  });
}

// The values are laid out as their indices are.
ValuesAndIndices with_values(const OpInfo& info, const Tensor& input, int64_t dim,
                             const Tensor& indices, const DestinationPair& into) {
  OpScope op(info, {&input}, into.values);
  op.derive(0, {indices},
            [=](const Backward& b) { return scatter(zero_gradient(b), dim, b[0], b.grad); });
  Tensor values = gather(input, dim, indices);
  if (values.layout() != indices.layout())
    values = copy_as(values, indices.layout(), values.dtype(), StepKind::kComputed);
  return store_pair(op, values, indices, into.indices);
}

}  // namespace

Tensor argsort(const Tensor& input, int64_t dim, bool descending, bool stable, Destination into) {
  // PyTorch gives a long vector of integers to a radix sort, which is stable.
  constexpr int64_t kLong = 32768;
  stable |= input.rank() == 1 && input.numel() >= kLong && !descending &&
            kIntegers.contains(input.dtype());
  const int d = wrap_dim(dim, input.rank());
  // PyTorch does not sort an expanded dimension, whose elements are all equal.
  stable |= input.rank() > 0 && input.stride(d) == 0;
  return first_positions(input, d,
                         {descending, stable ? SortMethod::kStable : SortMethod::kUnstable},
                         layout_like(input.layout()), into);
}

ValuesAndIndices sort(const Tensor& input, int64_t dim, bool descending, std::optional<bool> stable,
                      DestinationPair into) {
  return with_values(stable.has_value() ? kSort.with_backward("SortBackward1") : kSort, input, dim,
                     argsort(input, dim, descending, stable.value_or(false)), into);
}

ValuesAndIndices topk(const Tensor& input, int64_t count, int64_t dim, bool largest, bool sorted,
                      DestinationPair into) {
  const int d = wrap_dim(dim, input.rank());
  const int64_t length = input.rank() == 0 ? 1 : input.size(d);
  if (count < 0 || count > length) {
    throw RuntimeError("k must be from 0 to {}, the size of dim {} in {}, but it is {}", length, d,
                       tuple_text(input.sizes()), count);
  }
  if (input.dtype() == Dtype::kBool)
    refuse_dtype(Dtype::kBool, "convert with .int()", kRuntimeError);
  DimVector sizes = input.sizes();
  if (input.rank() > 0) sizes[d] = count;
  return with_values(
      kTopk, input, dim,
      first_positions(input, d,
                      {largest, sorted ? SortMethod::kSelect : SortMethod::kSelectUnsorted},
                      contiguous_layout(sizes)),
      into);
}

Tensor position_of_kth(const Tensor& input, int64_t place, int dim) {
  DimVector sizes = input.sizes();
  sizes[dim] = place;
  return slice(
      first_positions(input, dim, {false, SortMethod::kSelectLast}, contiguous_layout(sizes)), dim,
      place - 1, place);
}

}  // namespace tsh

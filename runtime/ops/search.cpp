#include "runtime/ops/search.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/index_checks.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sort.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr WritePolicy kSearchWrite = {.refuses = Refuses::kNothing};
constexpr OpInfo kSearchsorted = {"searchsorted", "", kSearchWrite, Gradient::kNone};
constexpr OpInfo kIsin = {"isin", "", kSearchWrite, Gradient::kNone};

Tensor searched_as(const Operand& operand, Dtype dtype, Device device) {
  if (operand.is_tensor()) return to(operand.tensor(), {dtype, device});
  return full({}, operand.number().wrapped(dtype).number(), {dtype, device});
}

// Bisects the last dimension of `sequence` for all `values` at once. `stops(probed, values)` tells
// for each whether its place is at or before the element probed. These are the probes of
// std::lower_bound, so a sequence that is not sorted gives PyTorch's result too.
template <typename Stops>
Tensor bisect(const Tensor& sequence, const Tensor& values, Stops stops) {
  const int64_t length = sequence.sizes().back();
  const Tensor sought = sequence.rank() == 1 ? flatten(values) : values;
  const TensorOptions options = {Dtype::kInt64, sequence.device()};
  Tensor low = zeros(contiguous_layout(sought.sizes()), options);
  Tensor high = full(low.layout(), length, options);
  for (int64_t widest = length; widest > 0; widest /= 2) {
    const Tensor middle = binary<kernels::ShiftRight>(low + high, 1);
    const Tensor probed = gather(sequence, -1, clamp_max(middle, length - 1));
    const Tensor stays = either(stops(probed, sought), eq(low, high));
    high = where(stays, middle, high);
    low = where(stays, low, middle + 1);
  }
  return reshape(low, values.sizes());
}

void check_searchable(const Tensor& sequence, IntSpan values) {
  const IntSpan sizes = sequence.sizes();
  if (sizes.size() == 1 || (!sizes.empty() && sizes.size() == values.size() &&
                            same(sizes.first(sizes.size() - 1), values.first(sizes.size() - 1))))
    return;
  throw RuntimeError(
      "cannot search a sequence of sizes {} for values of sizes {}\nhelp: give a vector, or a "
      "sequence whose sizes differ from the values' in the last dimension only",
      tuple_text(sizes), tuple_text(values));
}

Tensor in_order_of(const Tensor& sorter, const Tensor& sequence) {
  if (!same(sorter.sizes(), sequence.sizes())) {
    throw RuntimeError(
        "a sorter of sizes {} does not fit a sequence of sizes {}\nhelp: use argsort",
        tuple_text(sorter.sizes()), tuple_text(sequence.sizes()));
  }
  check_index(sequence, sorter, IndexDtypes::kInt64);
  return gather(sequence, -1, sorter);
}

// Ends the call with a contiguous copy of `found`.
Tensor store_found(OpScope& op, const Tensor& found, Dtype dtype) {
  return op.store(found, {contiguous_layout(found.sizes()), dtype, found.device()}, op.write());
}

}  // namespace

Tensor searchsorted(const Tensor& sequence, const Operand& values, const SearchOptions& options,
                    Destination into) {
  OpScope op(kSearchsorted, {&sequence, tensor_in(values)}, into);
  const Dtype dtype = result_type(std::array<Operand, 2>{sequence, values});
  const Tensor sought = searched_as(values, dtype, common_device(op.write().inputs));
  check_searchable(sequence, sought.sizes());
  const Tensor sorted = options.sorter ? in_order_of(*options.sorter, sequence) : sequence;
  if (dtype == Dtype::kBool && sought.numel() > 0) refuse_dtype(dtype, "convert with .int()");
  const Tensor places =
      bisect(as_dtype(sorted, dtype), sought, [&](const Tensor& probed, const Tensor& value) {
        return options.right ? lt(value, probed) : le(value, probed);
      });
  return store_found(op, places, options.out_int32 ? Dtype::kInt32 : Dtype::kInt64);
}

Tensor isin(const Operand& elements, const Operand& candidates, bool invert, Destination into) {
  OpScope op(kIsin, {tensor_in(elements), tensor_in(candidates)}, into);
  if (elements.dtype() == Dtype::kBool || candidates.dtype() == Dtype::kBool)
    refuse_dtype(Dtype::kBool, "convert with .int()", kRuntimeError);
  const Dtype dtype = result_type(std::array{elements, candidates});
  const Device device = common_device(op.write().inputs);
  const Tensor sought = searched_as(elements, dtype, device);
  const Tensor sorted = sort(flatten(searched_as(candidates, dtype, device)), 0, false).values;
  if (sorted.numel() == 0)
    return store_found(op, expand(full({}, invert, {Dtype::kBool, device}), sought.sizes()),
                       Dtype::kBool);
  // NaN is sorted last, so it must stop every search.
  const Tensor places = bisect(sorted, sought, [](const Tensor& probed, const Tensor& value) {
    return unary<kernels::LogicalNot>(lt(probed, value));
  });
  const Tensor is_there = eq(take(sorted, clamp_max(places, sorted.numel() - 1)), sought);
  return store_found(op, invert ? unary<kernels::LogicalNot>(is_there) : is_there, Dtype::kBool);
}

}  // namespace tsh

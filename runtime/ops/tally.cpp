#include "runtime/ops/tally.h"

#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/sort.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kUnique = {"unique", "Unique2Backward0"};
constexpr OpInfo kUniqueDim = {"unique", "UniqueDimBackward0"};
constexpr OpInfo kUniqueConsecutive = {"unique_consecutive", "UniqueConsecutiveBackward0"};
constexpr OpInfo kBincount = {"bincount"};

// `bins` is an int64 vector of positions below `length`.
Tensor sums_by_bin(const Tensor& bins, const Tensor& terms, int64_t length) {
  const Tensor none = zeros(contiguous_layout(DimVector{length}), TensorOptions().like(terms));
  return index_add(none, 0, bins, expand(terms, bins.sizes()), 1);
}

// A matrix with a row for each element of `input`, or for each slice along `dim`.
Tensor rows_to_compare(const Tensor& input, std::optional<int> dim) {
  if (!dim) return reshape(input, DimVector{input.numel(), 1});
  if (std::ranges::count(input.sizes(), 0) > (input.size(*dim) == 0 ? 1 : 0)) {
    throw RuntimeError(
        "the slices along dim {} of sizes {} are empty, so there is nothing to compare\nhelp: "
        "leave dim out",
        *dim, tuple_text(input.sizes()));
  }
  const Tensor slices = movedim(input, DimVector{*dim}, DimVector{0});
  return reshape(slices, DimVector{slices.size(0), element_count(slices.sizes().subspan(1))});
}

// A stable sort by each column, from the last to the first, orders the rows as words.
Tensor order_of_rows(const Tensor& rows) {
  Tensor order = argsort(select(rows, 1, -1), 0, false, true);
  for (int64_t column = rows.size(1) - 1; column-- > 0;)
    order = take(order, argsort(take(select(rows, 1, column), order), 0, false, true));
  return order;
}

// PyTorch allocates some results for the case that nothing merges, and then shrinks only the
// tensor.
Tensor with_room_for(int64_t count, const Tensor& vector) {
  const Tensor room = zeros(contiguous_layout(DimVector{count}), TensorOptions().like(vector));
  return copy_into(narrow(room, 0, 0, vector.numel()), vector);
}

Distinct find_distinct(const OpInfo& info, const Tensor& input, std::optional<int64_t> along,
                       bool sorts) {
  OpScope op(info, {&input});
  op.derive(0, {}, [name = info.name](const Backward& /*b*/) -> Tensor {
    throw NotImplementedError(
        "{} has no derivative, in PyTorch either\nhelp: .detach() its input, or index it", name);
  });
  require_values(input);
  const auto dim = along ? std::optional(wrap_real_dim(*along, input.rank())) : std::nullopt;
  const Tensor rows = rows_to_compare(input, dim);
  const int64_t count = rows.size(0);
  const TensorOptions positions = {Dtype::kInt64, input.device()};
  const Tensor order = sorts ? order_of_rows(rows) : arange(0, count, 1, positions);
  const Tensor ordered = index_select(rows, 0, order);

  const Tensor starts_run =
      ones(contiguous_layout(DimVector{count}), {Dtype::kBool, input.device()});
  const Tensor differences =
      binary<kernels::NotEqual>(slice(ordered, 0, 1, count), slice(ordered, 0, 0, -1));
  copy_into(slice(starts_run, 0, 1, count), any(differences, DimVector{1}, false));
  const Tensor runs = cumsum(starts_run, 0) - 1;
  Tensor values = index_select(ordered, 0, nonzero_by_dim(starts_run)[0]);
  Tensor counts = sums_by_bin(runs, ones({}, positions), values.size(0));
  Tensor inverse = index_copy(runs, 0, order, runs);

  if (dim) {
    DimVector sizes = movedim(input, DimVector{*dim}, DimVector{0}).sizes();
    sizes[0] = values.size(0);
    values = count == 0 ? clone(input, MemoryFormat::kContiguous)
                        : movedim(view(values, sizes), DimVector{0}, DimVector{*dim});
  } else {
    values = sorts ? flatten(values) : with_room_for(count, flatten(values));
    inverse = view(inverse, input.sizes());
  }
  if (dim || !sorts) counts = with_room_for(count, counts);
  // None of the three is to show the steps that made it, and only the values get a history.
  const auto as_computed = [&](const Tensor& made) {
    Tensor result = shallow_copy(made, Counter::kOwn);
    result.storage().forget_writes();
    record_step(result, StepKind::kComputed, &input);
    return result;
  };
  return {op.finish(as_computed(values)), as_computed(inverse), as_computed(counts)};
}

}  // namespace

Distinct unique(const Tensor& input, std::optional<int64_t> dim) {
  return find_distinct(dim ? kUniqueDim : kUnique, input, dim, true);
}

Distinct unique_consecutive(const Tensor& input, std::optional<int64_t> dim) {
  return find_distinct(kUniqueConsecutive, input,
                       input.rank() == 1 && dim == 0 ? std::nullopt : dim, false);
}

Tensor bincount(const Tensor& input, const std::optional<Tensor>& weights, int64_t least_length) {
  // Without elements, PyTorch ignores the weights, and gives integers.
  OpScope op(kBincount, {weights && input.numel() > 0 ? &*weights : nullptr});
  if (!kIntegers.contains(input.dtype())) refuse_dtype(input.dtype(), "convert with .long()");
  require_values(input);
  if (least_length < 0)
    throw RuntimeError("minlength is {}, which is negative\nhelp: give 0 or more", least_length);
  if (input.rank() != 1) {
    throw RuntimeError("bincount needs a vector, but got sizes {}\nhelp: flatten it",
                       tuple_text(input.sizes()));
  }
  const Tensor bins = as_dtype(input, Dtype::kInt64);
  Tensor terms = ones({}, TensorOptions().like(bins));
  if (bins.numel() == 0) return op.finish(sums_by_bin(bins, terms, least_length));
  if (const int64_t lowest = item(least(bins)).to_int(); lowest < 0) {
    throw RuntimeError(
        "bincount has no bin for the negative {}\nhelp: subtract the least value first", lowest);
  }
  if (weights) {
    if (!same(weights->sizes(), input.sizes())) {
      throw RuntimeError(
          "weights of sizes {} do not fit an input of sizes {}\nhelp: give one for each",
          tuple_text(weights->sizes()), tuple_text(input.sizes()));
    }
    terms = weights->dtype() == Dtype::kFloat32 ? *weights : as_dtype(*weights, Dtype::kFloat64);
  }
  const int64_t length = checked_add(item(greatest(bins)).to_int(), 1);
  return op.finish(sums_by_bin(bins, terms, std::max(length, least_length)));
}

}  // namespace tsh

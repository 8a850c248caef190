#include "runtime/ops/gather.h"

#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/index_checks.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/positions.h"
#include "runtime/ops/reducing_writes.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kGather =
    for_any_dtype({"gather",
                   "GatherBackward0",
                   {.refuses = Refuses::kAnyOverlap, .may_be_output = MayBeOutput::kLast}});
constexpr OpInfo kScatter = for_any_dtype({"scatter", "ScatterBackward0", kIndexedWrite});
constexpr OpInfo kScatterAdd = for_complex({"scatter_add", "ScatterAddBackward0", kIndexedWrite});
constexpr OpInfo kTake = for_any_dtype({"take", "TakeBackward0", kIndexedWrite});
constexpr OpInfo kMaskedSelect =
    for_any_dtype({"masked_select", "MaskedSelectBackward0", kIndexedWrite});
constexpr OpInfo kMaskedScatter =
    for_any_dtype({"masked_scatter", "MaskedScatterBackward0", {.refuses = Refuses::kNothing}});
constexpr OpInfo kScatterReduce = {"scatter_reduce", "ScatterReduceBackward0", kIndexedWrite};
constexpr OpInfo kPut = for_any_dtype({"put", "PutBackward0", kIndexedWrite});

// Single elements, one for each entry of the index.
class Entries {
 public:
  Entries(const Tensor& input, int64_t dim, const Tensor& index)
      : index_{index, wrap_dim(dim, input.rank())} {
    if (index.numel() == 0) return;
    check_index(input, index, IndexDtypes::kInt64OrInt32);
    check_covers(input, "tensor", index_.dim);
  }

  // The index may be smaller than `tensor`, and along `free_dim` also larger.
  void check_covers(const Tensor& tensor, std::string_view role, int free_dim) const {
    const Layout index = at_least_vector(index_.index.layout());
    const Layout other = at_least_vector(tensor.layout());
    bool covers = true;
    for (int d = 0; covers && d < std::min(index.rank(), other.rank()); ++d)
      covers = d == free_dim || index.size(d) <= other.size(d);
    if (covers && index.rank() == other.rank()) return;
    // For a source of too few dimensions, PyTorch's scatter_shape_check raises IndexError.
    const bool indexes_missing_dim =
        covers && free_dim < 0 && tensor.rank() > 0 && other.rank() < index.rank();
    throw Error(indexes_missing_dim ? kIndexError : kRuntimeError,
                fmt::format("an index of sizes {} does not fit a {} of sizes {}\nit needs as many "
                            "dimensions, and may be no larger{}",
                            tuple_text(index.sizes()), role, tuple_text(tensor.sizes()),
                            free_dim < 0 ? "" : fmt::format(" but in dim {}", free_dim)));
  }

  // The leading corner of `layout` that the index covers.
  Layout corner_of(const Layout& layout) const {
    Layout result = layout;
    result.set_sizes(index_.index.sizes());
    return result;
  }

  Selection operator()(const Layout& layout) const {
    return select_elements(at_least_vector(layout), strided(layout), {&index_, 1},
                           {false, kRuntimeError});
  }
  LoneIndex lone(const Layout& layout) const { return {strided(layout), index_, false}; }

 private:
  Layout strided(const Layout& layout) const {
    Layout result = corner_of(layout);
    if (index_.dim < result.rank()) result.strides()[index_.dim] = 0;
    return result;
  }

  DimIndex index_;
};

// The part of the source that the index covers. PyTorch's derivative has the sizes of the index, so
// backward fails unless they broadcast to the source's.
Tensor covered_part(const Tensor& source, Layout corner) {
  if (same(source.sizes(), corner.sizes())) return source;
  OpScope op(kScatter.with_backward("SliceBackward0"), {&source});
  op.derive(0, {}, [](const Backward& b) {
    if (broadcasts_to(b.sizes, b.grad.sizes())) return b.grad;
    throw RuntimeError(
        "a scatter has no gradient for a source of sizes {} with an index of sizes {}\nhelp: slice "
        "the source to the sizes of the index",
        tuple_text(b.sizes), tuple_text(b.grad.sizes()));
  });
  return op.view(std::move(corner));
}

// The values that a scatter stores.
Tensor scattered_part(const Tensor& input, const Entries& entries, const Tensor& index,
                      const Tensor& source) {
  check_source_dtype(input, source);
  if (index.numel() > 0) entries.check_covers(source, "source", -1);
  return covered_part(source, entries.corner_of(source.layout()));
}

// The elements at the positions that `index` gives in the flattened `layout`.
Selection select_flattened(const Layout& layout, const Tensor& index) {
  const Layout strided = broadcast_layout({{}, layout.offset}, index.sizes());
  const DimIndex positions = {index, 0};
  Selection in_line = select_elements(contiguous_layout(DimVector{element_count(layout.sizes())}),
                                      strided, {&positions, 1}, {true, kIndexError});
  if (is_contiguous(layout)) return in_line;
  std::vector<DimIndex> by_dim;
  for (const Tensor& along : unravel_index(in_line.offsets, layout.sizes()))
    by_dim.push_back({along, static_cast<int>(by_dim.size())});
  return select_elements(layout, strided, by_dim, {false, kIndexError});
}

Tensor scatter_entries(const OpInfo& info, const Tensor& input, int64_t dim, const Tensor& index,
                       const Tensor& source, Combine combine, const Destination& into) {
  const Entries entries(input, dim, index);
  return write_selection({info, &source, {index}}, input,
                         {.select = entries,
                          .values = scattered_part(input, entries, index, source),
                          .combine = combine,
                          .indices = {index}},
                         into);
}

}  // namespace

Tensor gather(const Tensor& input, int64_t dim, const Tensor& index, Destination into) {
  const Entries entries(input, dim, index);
  return read_selection({kGather, &input, {index}, SavesUnread::kSource}, input,
                        {entries, contiguous_layout(index.sizes()), entries.lone(input.layout())},
                        into);
}

Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into, std::optional<std::string_view> reduce) {
  if (reduce && reduce != "add" && reduce != "multiply") {
    throw RuntimeError(R"(reduce must be "add" or "multiply", not "{}")", *reduce);
  }
  const Combine combine = !reduce           ? Combine::kReplace
                          : reduce == "add" ? Combine::kAdd
                                            : Combine::kMultiply;
  // With reduce=, PyTorch has no derivative.
  const OpInfo info = kScatter.with_backward(reduce               ? ""
                                             : source.is_tensor() ? "ScatterBackward0"
                                                                  : "ScatterBackward1");
  if (source.is_tensor())
    return scatter_entries(info, input, dim, index, source.tensor(), combine, into);
  const Entries entries(input, dim, index);
  return write_selection({info, nullptr, {index}}, input,
                         {.select = entries,
                          .values = number_like(input, index.numel() > 0 ? source.number() : 0),
                          .combine = combine,
                          .indices = {index}},
                         into);
}

Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into) {
  return scatter_entries(kScatterAdd, input, dim, index, source, Combine::kAdd, into);
}

Tensor scatter_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self, Destination into) {
  const Entries entries(input, dim, index);
  return reduce_selection({kScatterReduce, &source, {index}}, input, entries,
                          scattered_part(input, entries, index, source), reduce, include_self,
                          into);
}

Tensor take_along_dim(const Tensor& input, const Tensor& index, std::optional<int64_t> dim,
                      Destination into) {
  if (!dim) return gather(view(input, DimVector{-1}), 0, view(index, DimVector{-1}), into);
  check_index(input, index, IndexDtypes::kInt64);
  if (input.rank() != index.rank()) {
    throw RuntimeError(
        "an index of sizes {} does not fit a tensor of sizes {}\nhelp: give it as many dimensions, "
        "as argmax does with keepdim=True",
        tuple_text(index.sizes()), tuple_text(input.sizes()));
  }
  const int d = wrap_real_dim(*dim, input.rank());
  DimVector sizes = input.sizes();
  sizes[d] = index.size(d);
  sizes = broadcast_sizes(sizes, index.sizes());
  // As in PyTorch, any position wraps around, and not only a negative one.
  const Tensor wrapped = binary<kernels::Remainder>(expand(index, sizes), input.size(d));
  sizes[d] = input.size(d);
  return gather(expand(input, sizes), d, wrapped, into);
}

Tensor put(const Tensor& input, const Tensor& index, const Tensor& source, bool accumulate,
           Destination into) {
  check_index(input, index, IndexDtypes::kInt64);
  check_source_dtype(input, source);
  if (source.numel() != index.numel()) {
    throw IndexError(
        "an index of sizes {} needs {} elements, but a source of sizes {} has {}\nhelp: put does "
        "not broadcast, so expand the source",
        tuple_text(index.sizes()), index.numel(), tuple_text(source.sizes()), source.numel());
  }
  return write_selection(
      {kPut, &source, {index}, SavesUnread::kSourceAndIndices}, input,
      {.select = [&](const Layout& layout) { return select_flattened(layout, index); },
       .values = same(source.sizes(), index.sizes()) ? source : reshape(source, index.sizes()),
       .combine = accumulate ? Combine::kAdd : Combine::kReplace,
       .format = MemoryFormat::kPreserve,
       .indices = {index}},
      into);
}

Tensor take(const Tensor& input, const Tensor& index, Destination into) {
  check_index(input, index, IndexDtypes::kInt64);
  const Tensor line = reshape(input, DimVector{input.numel()});
  const DimIndex positions = {index, 0};
  const auto strided = [&](const Layout& layout) {
    return broadcast_layout({{}, layout.offset}, index.sizes());
  };
  const auto select = [&](const Layout& layout) {
    return select_elements(layout, strided(layout), {&positions, 1}, {true, kIndexError});
  };
  const Layout result = into.is_fresh()
                            ? contiguous_layout(index.sizes())
                            : layout_following(index.sizes(), std::array{&index.layout()});
  return read_selection({kTake, &input, {index}, SavesUnread::kSource}, line,
                        {select, result, LoneIndex{strided(line.layout()), positions, true}}, into);
}

Tensor masked_select(const Tensor& input, const Tensor& mask, Destination into) {
  check_mask(mask);
  OpScope op(kMaskedSelect, {&input}, into);
  op.derive(0, {mask, only_checked(input)},
            [](const Backward& b) { return masked_scatter(zero_gradient(b), b[0], b.grad, {}); });
  const std::vector<Tensor> both = broadcast_tensors(std::array{input, atleast(mask, 1)});
  return op.store(index(both[0], std::array{subscript::Item(both[1])}),
                  IndexedCall(kMaskedSelect, &input, {mask}).write());
}

Tensor masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source,
                      Destination into) {
  check_mask(mask);
  check_source_dtype(input, source);
  const Tensor destination =
      into.is_fresh() ? broadcast_tensors(std::array{input, mask})[0] : input;
  std::vector<DimIndex> positions;
  for (const Tensor& along : nonzero_by_dim(expand(mask, destination.sizes()))) {
    positions.push_back({along, static_cast<int>(positions.size())});
  }
  const DimVector count = {positions.front().index.numel()};
  if (source.numel() < count[0]) {
    throw RuntimeError("the mask picks {} elements, but the source has only {}", count[0],
                       source.numel());
  }
  const auto select = [&](const Layout& layout) {
    return select_elements(at_least_vector(layout), broadcast_layout({{}, layout.offset}, count),
                           positions, {false, kIndexError});
  };
  const Tensor values = narrow(reshape(source, DimVector{source.numel()}), 0, 0, count[0]);
  return write_selection({kMaskedScatter, &source, {mask}}, destination,
                         {.select = select, .values = values, .indices = {mask}}, into);
}

}  // namespace tsh

#include "runtime/ops/gather.h"

#include "runtime/alias/hazards.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

enum class Width : uint8_t { kInt64, kInt64OrInt32 };

void check_index(const Tensor& input, const Tensor& index, Width width,
                 const ErrorClass& error = kRuntimeError) {
  common_device(std::array{&input, &index});
  if (index.dtype() == Dtype::kInt64 ||
      (index.dtype() == Dtype::kInt32 && width == Width::kInt64OrInt32))
    return;
  throw Error(error, fmt::format("{} needs an int64 index, not {}; convert with .long()",
                                 current_operation.name, name_of(index.dtype())));
}

void check_source_dtype(const Tensor& input, const Tensor& source) {
  if (source.dtype() == input.dtype()) return;
  throw RuntimeError("{} does not convert {} to {}; use source.to({})", current_operation.name,
                     name_of(source.dtype()), name_of(input.dtype()), name_of(input.dtype()));
}

// These operations treat a zero-dimensional tensor as a vector of one element.
Layout at_least_vector(Layout layout) {
  if (layout.rank() == 0) layout.push_back(1, 0);
  return layout;
}

Tensor number_like(const Tensor& input, Scalar value) {
  value.checked(input.dtype());
  return full({}, value, {input.dtype(), Device::kCpu});
}

void require_vector(const Tensor& index, const ErrorClass& error) {
  if (index.rank() <= 1) return;
  throw Error(
      error,
      fmt::format("{} needs a vector of indices, but got sizes {}\nflatten it, or use x[index]",
                  current_operation.name, tuple_text(index.sizes())));
}

void refuse_hazards(const Destination& into, const Tensor& index, const Tensor* source) {
  if (!into.is_fresh()) refuse_expanded_destination(into.tensor());
  refuse_overlaps(into, {&index, 1}, source);
}

// Runs an operation that only reads. PyTorch checks its out= tensor before it resizes that.
template <typename Read>
Tensor read_into(const Destination& into, const Tensor& input, const Tensor& index, Read read) {
  const std::array inputs = {&input, &index};
  if (into.is_fresh()) return read();
  require_out_dtype(into, input.dtype());
  refuse_hazards(into, index, &input);
  return store_result(read(), into, {Effect::kMixing, inputs, Refuses::kNothing});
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
    index_.index = make_view(index, std::move(aligned));
  }

  static Layout strided(const Layout& layout, int dim, const Tensor& index) {
    Layout result = at_least_vector(layout);
    result.sizes()[dim] = index.numel();
    result.strides()[dim] = 0;
    return result;
  }

  Selection operator()(const Layout& layout) const {
    return select_elements(at_least_vector(layout), strided(layout, index_.dim, index_.index),
                           {&index_, 1}, rules_);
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

// index_copy and index_fill first lay a view over the slices. If the tensor is empty, PyTorch finds
// that view out of bounds before it gets to the index.
const ErrorClass& bad_index_error(const Tensor& input, int dim, const Tensor& index,
                                  const Destination& into) {
  const int64_t room = into.is_fresh() ? 0 : input.storage().nbytes() / input.element_size();
  const bool fits =
      input.numel() > 0 || Slices::strided(input.layout(), dim, index).end_offset() <= room;
  return fits ? kIndexError : kRuntimeError;
}

// PyTorch stores nothing in an empty matrix, and so reads no index until backward.
Tensor store_nothing(Combine combine, const Tensor& input, int dim, const Tensor& index,
                     const Tensor& source, const Destination& into) {
  const bool adds = combine == Combine::kAdd;
  Recorder recorder(adds ? "IndexAddBackward0" : "IndexCopyBackward0", {&input, &source}, into);
  if (adds) {
    recorder.derive(0, {}, pass_through);
  } else {
    recorder.derive(0, {only_checked(index)}, pass_through);
  }
  recorder.derive(1, {index, only_checked(source)},
                  [=](const Backward& b) { return index_select(b.grad, dim, b[0]); });
  return recorder.finish(into.is_fresh() ? clone(input, MemoryFormat::kContiguous)
                                         : count_write(input));
}

// Single elements, one for each entry of the index.
class Entries {
 public:
  Entries(const Tensor& input, int64_t dim, const Tensor& index)
      : index_{index, wrap_dim(dim, input.rank())} {
    if (index.numel() == 0) return;
    check_index(input, index, Width::kInt64OrInt32);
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
    // PyTorch compares a source's sizes first, and so runs out of its dimensions.
    const bool runs_out =
        covers && free_dim < 0 && tensor.rank() > 0 && other.rank() < index.rank();
    throw Error(runs_out ? kIndexError : kRuntimeError,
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
    Layout strided = corner_of(layout);
    if (index_.dim < strided.rank()) strided.strides()[index_.dim] = 0;
    return select_elements(at_least_vector(layout), std::move(strided), {&index_, 1},
                           {false, kRuntimeError});
  }

 private:
  DimIndex index_;
};

// The part of the source that the index covers. PyTorch's derivative takes it for the whole.
Tensor covered_part(const Tensor& source, Layout corner) {
  Recorder recorder("SliceBackward0", {same(source.sizes(), corner.sizes()) ? nullptr : &source});
  recorder.derive(0, {}, [](const Backward& b) {
    if (broadcasts_to(b.sizes, b.grad.sizes())) return b.grad;
    throw RuntimeError(
        "a scatter has no gradient for a source of sizes {} with an index of sizes {}\nslice the "
        "source to the sizes of the index",
        tuple_text(b.sizes), tuple_text(b.grad.sizes()));
  });
  return same(source.sizes(), corner.sizes())
             ? source
             : recorder.finish(make_view(source, std::move(corner)));
}

Tensor scatter_entries(std::string_view node, const Tensor& input, int64_t dim, const Tensor& index,
                       const Tensor& source, Combine combine, const Destination& into) {
  check_recording({&input, &source}, into);
  const Entries entries(input, dim, index);
  check_source_dtype(input, source);
  if (index.numel() > 0) entries.check_covers(source, "source", -1);
  refuse_hazards(into, index, &source);
  return write_selection(
      {node, {index}}, input,
      {entries, covered_part(source, entries.corner_of(source.layout())), combine}, into);
}

Tensor read_slices(const Tensor& input, int d, const Tensor& index, bool into_packed) {
  check_index(input, index, Width::kInt64OrInt32);
  if (input.rank() == 0 && index.numel() != 1) {
    throw RuntimeError("a zero-dimensional tensor takes exactly one index, not {}", index.numel());
  }
  // PyTorch's kernels for dim 1 and for an empty input raise another error than the rest.
  const bool special = input.rank() > 1 && ((d == 1 && into_packed) || input.numel() == 0);
  const auto read = [&] {
    return read_selection(
        {"IndexSelectBackward0", {index}}, input,
        Slices(input, d, index, {false, special ? kRuntimeError : kIndexError, true}),
        contiguous_layout(Slices::strided(input.layout(), d, index).sizes()));
  };
  if (input.rank() > 0) return read();
  Recorder recorder("IndexSelectBackward0", {&input});
  recorder.derive(0, {only_checked(index)}, pass_through);
  return recorder.finish(without_base(view(read(), {})));
}

}  // namespace

Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index, Destination into) {
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kIndexError);
  const bool into_packed =
      into.is_fresh() || is_contiguous(into.tensor().layout()) ||
      !same(into.tensor().sizes(), Slices::strided(input.layout(), d, index).sizes());
  return read_into(into, input, index, [&] { return read_slices(input, d, index, into_packed); });
}

Tensor index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  Destination into) {
  check_recording({&input, &source}, into);
  const int d = wrap_dim(dim, input.rank());
  refuse_hazards(into, index, &source);
  require_vector(index, kIndexError);
  const auto require = [&](bool holds, const ErrorClass& error) {
    if (!holds) refuse_source(error, input, d, index, source);
  };
  require(
      source.rank() == 0 ? index.numel() == 1 : input.rank() == 0 || source.rank() == input.rank(),
      kIndexError);
  check_index(input, index, Width::kInt64);
  check_source_dtype(input, source);
  require(same(sizes_of_slice(input, d), sizes_of_slice(source, d)), kRuntimeError);
  require(source.rank() == 0 || source.size(d) == index.numel(), kIndexError);
  if (element_count(sizes_of_slice(input, d)) == 0)
    return store_nothing(Combine::kReplace, input, d, index, source, into);
  const Slices slices(input, d, index, {false, bad_index_error(input, d, index, into)});
  return write_selection({"IndexCopyBackward0", {index}, &source}, input, {slices, source}, into);
}

Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Destination into) {
  check_recording({&input, &source}, into);
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kIndexError);
  check_index(input, index, Width::kInt64OrInt32);
  check_source_dtype(input, source);
  if (source.rank() != input.rank() || !same(at_least_vector(source.layout()).sizes(),
                                             Slices::strided(input.layout(), d, index).sizes())) {
    const bool lacks_dim = source.rank() == 0 && d == 0 && index.numel() != 1;
    refuse_source(lacks_dim ? kIndexError : kRuntimeError, input, d, index, source);
  }
  refuse_hazards(into, index, &source);
  if (input.rank() > 1 && input.numel() == 0)
    return store_nothing(Combine::kAdd, input, d, index, source, into);
  // PyTorch hands the first and last dimensions to scatter_add, which raises another error.
  const bool as_scatter = input.rank() > 1 && (d == 0 || d == input.rank() - 1) &&
                          alpha.equals(1) && index.dtype() == Dtype::kInt64;
  Scatter scatter = {Slices(input, d, index, {false, as_scatter ? kRuntimeError : kIndexError}),
                     source, Combine::kAdd};
  if (!alpha.equals(1)) {
    scatter.values = binary<kernels::Multiply>(source, number_like(input, alpha));
    scatter.unscaled = &source;
  }
  return write_selection({"IndexAddBackward0", {index}, &source}, input, scatter, into);
}

Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into) {
  Recorder recorder(value.is_tensor() ? "IndexFillBackward1" : "IndexFillBackward0",
                    {&input, tensor_in(value)}, into);
  const Scalar number = fill_value(value, input.device());
  check_index(input, index, Width::kInt64, kIndexError);
  refuse_overlaps(into, {&index, 1}, nullptr);
  const int d = wrap_dim(dim, input.rank());
  require_vector(index, kRuntimeError);
  const Slices slices(input, d, index, {true, bad_index_error(input, d, index, into)});

  recorder.derive(0, {index},
                  [=](const Backward& b) { return index_fill(b.grad, dim, b[0], 0, {}); });
  // By way of a mask, so that a repeated index counts once.
  recorder.derive(1, {index}, [=](const Backward& b) {
    const Tensor none = zeros(contiguous_layout(b.grad.sizes()), {Dtype::kBool, b.grad.device()});
    return where(index_fill(none, dim, b[0], 1, {}), b.grad, 0);
  });
  return recorder.finish(write_selection(
      {}, input,
      {slices, number_like(input, number), Combine::kReplace, true, MemoryFormat::kPreserve},
      into));
}

Tensor gather(const Tensor& input, int64_t dim, const Tensor& index, Destination into) {
  const Tensor result =
      read_selection({"GatherBackward0", {index}, &input}, input, Entries(input, dim, index),
                     contiguous_layout(index.sizes()));
  const Tensor positions = apart_from(into, index);
  return store_result(result, into,
                      {Effect::kMixing, std::array{&input, &positions}, Refuses::kAnyOverlap});
}

Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into, std::optional<std::string_view> reduce) {
  if (reduce && reduce != "add" && reduce != "multiply") {
    throw RuntimeError(R"(reduce must be "add" or "multiply", not "{}")", *reduce);
  }
  const Combine combine = !reduce           ? Combine::kReplace
                          : reduce == "add" ? Combine::kAdd
                                            : Combine::kMultiply;
  if (source.is_tensor())
    return scatter_entries(reduce ? kNoDerivative : "ScatterBackward0", input, dim, index,
                           source.tensor(), combine, into);
  check_recording({&input}, into);
  const Entries entries(input, dim, index);
  refuse_hazards(into, index, nullptr);
  return write_selection(
      {reduce ? kNoDerivative : "ScatterBackward1", {index}}, input,
      {entries, number_like(input, index.numel() > 0 ? source.number() : 0), combine}, into);
}

Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into) {
  return scatter_entries("ScatterAddBackward0", input, dim, index, source, Combine::kAdd, into);
}

Tensor take(const Tensor& input, const Tensor& index, Destination into) {
  check_index(input, index, Width::kInt64);
  const Tensor line = reshape(input, DimVector{input.numel()});
  const DimIndex positions = {index, 0};
  require_out_dtype(into, input.dtype());
  if (index.numel() > 0) refuse_empty_dims(line.sizes(), {&positions, 1}, kIndexError);
  const auto select = [&](const Layout& layout) {
    return select_elements(layout, broadcast_layout({{}, layout.offset}, index.sizes()),
                           {&positions, 1}, {true, kIndexError});
  };
  return read_into(into, input, index, [&] {
    return read_selection({"TakeBackward0", {index}, &input}, line, select,
                          into.is_fresh()
                              ? contiguous_layout(index.sizes())
                              : layout_following(index.sizes(), std::array{&index.layout()}));
  });
}

Tensor masked_select(const Tensor& input, const Tensor& mask, Destination into) {
  check_mask(mask);
  Recorder recorder("MaskedSelectBackward0", {&input}, into);
  recorder.derive(0, {mask, only_checked(input)}, [](const Backward& b) {
    return masked_scatter(zeros(contiguous_layout(b.sizes), TensorOptions().like(b.grad)), b[0],
                          b.grad, {});
  });
  const std::vector<Tensor> both = broadcast_tensors(std::array{input, atleast(mask, 1)});
  return recorder.finish(read_into(
      into, input, mask, [&] { return index(both[0], std::array{subscript::Item(both[1])}); }));
}

Tensor masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source,
                      Destination into) {
  check_mask(mask);
  check_source_dtype(input, source);
  const Tensor destination = into.is_fresh() ? clone(broadcast_tensors(std::array{input, mask})[0],
                                                     MemoryFormat::kContiguous)
                                             : input;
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
  write_selection({"MaskedScatterBackward0", {mask}}, destination, {select, values},
                  Destination::in_place(destination));
  return into.is_fresh() ? as_unwritten(destination) : destination;
}

}  // namespace tsh

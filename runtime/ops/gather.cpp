#include "runtime/ops/gather.h"

#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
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

// Whole slices along one dimension.
class Slices {
 public:
  Slices(const Tensor& input, int64_t dim, const Tensor& index, const ErrorClass& not_a_vector,
         IndexRules rules)
      : index_{index, wrap_dim(dim, input.rank())}, count_(index.numel()), rules_(rules) {
    if (index.rank() > 1) {
      throw Error(
          not_a_vector,
          fmt::format("{} needs a vector of indices, but got sizes {}\nflatten it, or use x[index]",
                      current_operation.name, tuple_text(index.sizes())));
    }
    Layout aligned = at_least_vector(index.layout());
    while (aligned.rank() < input.rank() - index_.dim) aligned.push_back(1, 0);
    index_.index = make_view(index, std::move(aligned));
  }

  Layout strided(const Layout& layout) const {
    Layout result = at_least_vector(layout);
    result.sizes()[index_.dim] = count_;
    result.strides()[index_.dim] = 0;
    return result;
  }

  Selection operator()(const Layout& layout) const {
    return select_elements(at_least_vector(layout), strided(layout), {&index_, 1}, rules_);
  }

  // index_copy and index_add each raise IndexError for other ways in which a source can miss.
  void check_source(const Tensor& input, const Tensor& source, Combine combine) const {
    const bool copies = combine == Combine::kReplace;
    const Layout wanted = strided(input.layout());
    Layout given = at_least_vector(source.layout());
    const bool other_rank = input.rank() != source.rank();
    if (same(given.sizes(), wanted.sizes()) && (copies || !other_rank))
      return check_source_dtype(input, source);
    if (index_.dim < given.rank()) given.sizes()[index_.dim] = count_;
    const bool is_index_error =
        source.rank() == 0
            ? count_ != 1 && (copies || index_.dim == 0)
            : copies && ((other_rank && input.rank() > 0) || same(given.sizes(), wanted.sizes()));
    throw Error(is_index_error ? kIndexError : kRuntimeError,
                fmt::format("{} indices along dim {} of sizes {} need a source of sizes {}, not {}",
                            count_, index_.dim, tuple_text(input.sizes()),
                            tuple_text(input.rank() == 0 ? IntSpan() : wanted.sizes()),
                            tuple_text(source.sizes())));
  }

 private:
  DimIndex index_;
  int64_t count_;
  IndexRules rules_;
};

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

Tensor scatter_entries(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                       Combine combine, const Destination& into) {
  const Entries entries(input, dim, index);
  check_source_dtype(input, source);
  if (index.numel() > 0) entries.check_covers(source, "source", -1);
  const Tensor values = view_by("SliceBackward0", source,
                                [&](Layout& layout) { layout = entries.corner_of(layout); });
  return write_selection(
      {combine == Combine::kAdd ? "ScatterAddBackward0" : "ScatterBackward0", {index}}, input,
      {entries, values, combine, {index, source}}, into);
}

}  // namespace

Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index) {
  // PyTorch's kernels for dim 1 and for an empty input raise another error than the rest.
  const bool special = input.rank() > 1 && (wrap_dim(dim, input.rank()) == 1 || input.numel() == 0);
  const Slices slices(input, dim, index, kIndexError,
                      {false, special ? kRuntimeError : kIndexError});
  check_index(input, index, Width::kInt64OrInt32);
  if (input.rank() == 0 && index.numel() != 1) {
    throw RuntimeError("a zero-dimensional tensor takes exactly one index, not {}", index.numel());
  }
  const auto read = [&] {
    return read_selection({"IndexSelectBackward0", {index}}, input, slices,
                          contiguous_layout(slices.strided(input.layout()).sizes()));
  };
  if (input.rank() > 0) return read();
  Recorder recorder("IndexSelectBackward0", {&input});
  recorder.derive(0, {only_checked(index)}, pass_through);
  return recorder.finish(without_base(view(read(), {})));
}

Tensor index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  Destination into) {
  const Slices slices(input, dim, index, kIndexError, {false, kIndexError});
  check_index(input, index, Width::kInt64);
  slices.check_source(input, source, Combine::kReplace);
  return write_selection({"IndexCopyBackward0", {index}, &source}, input,
                         {slices, source, Combine::kReplace, {index, source}}, into);
}

Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha, Destination into) {
  // PyTorch hands the first and last dimensions to scatter_add, which raises another error.
  const int d = wrap_dim(dim, input.rank());
  const bool as_scatter = input.rank() > 1 && (d == 0 || d == input.rank() - 1) &&
                          alpha.equals(1) && index.dtype() == Dtype::kInt64;
  const Slices slices(input, dim, index, kIndexError,
                      {false, as_scatter ? kRuntimeError : kIndexError});
  check_index(input, index, Width::kInt64OrInt32);
  slices.check_source(input, source, Combine::kAdd);
  Scatter scatter = {slices, source, Combine::kAdd, {index, source}};
  if (!alpha.equals(1)) {
    scatter.values = binary<kernels::Multiply>(source, number_like(input, alpha));
    scatter.unscaled = &source;
  }
  return write_selection({"IndexAddBackward0", {index}, &source}, input, scatter, into);
}

Tensor index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Operand& value,
                  Destination into) {
  const Scalar number = fill_value(value, input.device());
  check_index(input, index, Width::kInt64, kIndexError);
  const Slices slices(input, dim, index, kRuntimeError, {true, kIndexError});
  Recorder recorder(value.is_tensor() ? "IndexFillBackward1" : "IndexFillBackward0",
                    {&input, tensor_in(value)}, into);
  recorder.derive(0, {index},
                  [=](const Backward& b) { return index_fill(b.grad, dim, b[0], 0, {}); });
  // By way of a mask, so that a repeated index counts once.
  recorder.derive(1, {index}, [=](const Backward& b) {
    const Tensor none = zeros(contiguous_layout(b.grad.sizes()), {Dtype::kBool, b.grad.device()});
    return where(index_fill(none, dim, b[0], 1, {}), b.grad, 0);
  });
  return recorder.finish(write_selection({}, input,
                                         {slices,
                                          number_like(input, number),
                                          Combine::kReplace,
                                          {index},
                                          true,
                                          MemoryFormat::kPreserve},
                                         into));
}

Tensor gather(const Tensor& input, int64_t dim, const Tensor& index) {
  return read_selection({"GatherBackward0", {index}, &input}, input, Entries(input, dim, index),
                        contiguous_layout(index.sizes()));
}

Tensor scatter(const Tensor& input, int64_t dim, const Tensor& index, const Operand& source,
               Destination into, std::optional<std::string_view> reduce) {
  if (reduce && reduce != "add" && reduce != "multiply") {
    throw RuntimeError(R"(reduce must be "add" or "multiply", not "{}")", *reduce);
  }
  const Combine combine = !reduce           ? Combine::kReplace
                          : reduce == "add" ? Combine::kAdd
                                            : Combine::kMultiply;
  if (source.is_tensor()) return scatter_entries(input, dim, index, source.tensor(), combine, into);
  return write_selection({"ScatterBackward1", {index}}, input,
                         {Entries(input, dim, index),
                          number_like(input, index.numel() > 0 ? source.number() : 0),
                          combine,
                          {index}},
                         into);
}

Tensor scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                   Destination into) {
  return scatter_entries(input, dim, index, source, Combine::kAdd, into);
}

Tensor take(const Tensor& input, const Tensor& index) {
  check_index(input, index, Width::kInt64);
  const Tensor line = reshape(input, DimVector{input.numel()});
  const DimIndex positions = {index, 0};
  const auto select = [&](const Layout& layout) {
    return select_elements(layout, broadcast_layout({{}, layout.offset}, index.sizes()),
                           {&positions, 1}, {true, kIndexError});
  };
  return read_selection({"TakeBackward0", {index}, &input}, line, select,
                        contiguous_layout(index.sizes()));
}

Tensor masked_select(const Tensor& input, const Tensor& mask) {
  check_mask(mask);
  Recorder recorder("MaskedSelectBackward0", {&input});
  recorder.derive(0, {mask, only_checked(input)}, [](const Backward& b) {
    return masked_scatter(zeros(contiguous_layout(b.sizes), TensorOptions().like(b.grad)), b[0],
                          b.grad, {});
  });
  const std::vector<Tensor> both = broadcast_tensors(std::array{input, atleast(mask, 1)});
  return recorder.finish(index(both[0], std::array{subscript::Item(both[1])}));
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

Tensor repeat_interleave(const Tensor& input, const Operand& repeats, std::optional<int64_t> dim) {
  if (!repeats.is_tensor() && repeats.dtype() != Dtype::kInt64) {
    throw TypeError("repeats must be an int or a tensor, not {}", repeats.number().text());
  }
  const Tensor source = dim ? input : reshape(input, DimVector{input.numel()});
  const int d = wrap_real_dim(dim.value_or(0), source.rank());
  const int64_t size = source.size(d);
  const Tensor counts = repeats.is_tensor()
                            ? repeats.tensor()
                            : full({}, repeats.number(), {std::nullopt, Device::kCpu});
  require_dense(counts);
  require_values(counts);
  if (!kIntegers.contains(counts.dtype()))
    check_index(counts, counts, Width::kInt64OrInt32, kNotImplementedError);
  if (counts.rank() > 1 || (counts.numel() != 1 && counts.numel() != size)) {
    throw RuntimeError(
        "dim {} has size {}, so repeats must be one number or a vector of {}, not sizes {}", d,
        size, size, tuple_text(counts.sizes()));
  }
  const int64_t fewest = counts.numel() == 0 ? 0 : item(least(counts)).to_int();
  if (fewest < 0)
    throw RuntimeError("an element cannot be repeated {} times; give 0 or more", fewest);
  if (repeats.is_tensor())
    return index_select(source, d,
                        repeated_positions(expand(counts, DimVector{size}), source.device()));
  const Tensor repeated =
      view_by("ExpandBackward0", source, [&](Layout& layout) { layout.insert(d + 1, fewest, 0); });
  return flatten(clone(repeated, MemoryFormat::kContiguous), d, d + 1);
}

// An element's position is the number of runs that have ended by then.
Tensor repeated_positions(const Tensor& counts, Device device) {
  if (counts.numel() == 0) return zeros(contiguous_layout(counts.sizes()), {Dtype::kInt64, device});
  if (const double about = item(sum(counts, {}, false, Dtype::kFloat64)).to_double();
      about >= 0x1p62) {
    throw RuntimeError("the repeats add up to {:.3g} elements, which no tensor can hold", about);
  }
  const int64_t total = item(sum(counts, {}, false)).to_int();
  const Tensor ended = zeros(contiguous_layout(DimVector{total + 1}), {Dtype::kInt64, device});
  scatter(ended, 0, on_device(cumsum(counts, 0), device), 1, Destination::in_place(ended), "add");
  return cumsum(narrow(ended, 0, 0, total), 0);
}

}  // namespace tsh

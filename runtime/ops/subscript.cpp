#include "runtime/ops/subscript.h"

#include <algorithm>

#include "kernels/common/backend.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/split.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

using subscript::Item;
using subscript::Items;

constexpr OpInfo kIndex = for_any_dtype(
    {.name = "indexing", .backward = "IndexBackward0", .if_sparse = IfSparse::kLeftOut});
constexpr OpInfo kIndexPut = for_any_dtype(
    {"index_put", "IndexPutBackward0", {.refuses = Refuses::kAnyOverlap, .allows_expanded = true}});

bool is_mask(const Tensor& index) {
  return index.dtype() == Dtype::kBool || index.dtype() == Dtype::kUInt8;
}

int dims_taken_by(const Tensor& index) { return is_mask(index) ? index.rank() : 1; }

int dims_taken_by(const Item& item) {
  if (const auto* index = std::get_if<Tensor>(&item)) return dims_taken_by(*index);
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<subscript::Slice>(item)
             ? 1
             : 0;
}

int64_t dims_taken_by(Items items) {
  int64_t taken = 0;
  for (const Item& item : items) taken += dims_taken_by(item);
  return taken;
}

[[noreturn]] void throw_too_many_indices(int64_t count, IntSpan sizes) {
  throw IndexError("too many indices: {} for a tensor of {} dimensions, sizes {}{}", count,
                   sizes.size(), tuple_text(sizes),
                   sizes.empty() ? "\nitem() gives its value" : "");
}

// A subscript after its basic items were applied. The index tensors refer to the new layout.
struct Sliced {
  Layout layout;
  std::vector<DimIndex> indices;
  std::string_view node;  // PyTorch's for the last item that changed the layout; else empty.
  bool picks_part = false;
};

Sliced apply_basic_items(const Layout& input, Items items) {
  const int64_t taken = dims_taken_by(items);
  if (taken > input.rank()) throw_too_many_indices(taken, input.sizes());

  Sliced sliced = {input};
  Layout& layout = sliced.layout;
  int dim = 0;
  int dropped = 0;  // Errors name a dimension as the user counts it.
  const auto note_pick = [&](std::string_view node) {
    sliced.node = node;
    sliced.picks_part = true;
  };
  const auto add_dim = [&] {
    sliced.node = "UnsqueezeBackward0";
    unsqueeze_in(layout, dim++);
    --dropped;
  };
  const auto add_flag = [&](bool flag) {
    sliced.indices.push_back(
        {zeros(contiguous_layout(DimVector{flag ? 1 : 0}), {Dtype::kInt64, Device::kCpu}), dim});
    add_dim();
  };
  const auto require_dims = [&](int count) {
    if (dim + count > layout.rank()) throw_too_many_indices(dim + dropped + count, input.sizes());
  };
  const auto select_at = [&](int64_t position) {
    require_dims(1);
    select_in(layout, dim, wrap_index(position, layout.size(dim), dim + dropped++));
    note_pick("SelectBackward0");
  };
  for (const Item& item : items) {
    if (const auto* position = std::get_if<int64_t>(&item)) {
      select_at(*position);
    } else if (const auto* slice = std::get_if<subscript::Slice>(&item)) {
      require_dims(1);
      const int64_t size = layout.size(dim);
      slice_in(layout, dim++, slice->start, slice->stop, slice->step);
      if (slice->start.value_or(0) != 0 || slice->stop.value_or(size) < size || slice->step != 1)
        note_pick("SliceBackward0");
    } else if (std::holds_alternative<subscript::NewAxis>(item)) {
      add_dim();
    } else if (std::holds_alternative<subscript::Ellipsis>(item)) {
      dim = std::min(dim + input.rank() - static_cast<int>(taken), layout.rank());
    } else if (const auto* flag = std::get_if<bool>(&item)) {
      add_flag(*flag);
    } else if (const auto& index = std::get<Tensor>(item);
               index.rank() > 0 || is_floating(index.dtype())) {
      require_dims(dims_taken_by(index));
      sliced.indices.push_back({index, dim, dropped});
      dim += dims_taken_by(index);
    } else if (is_mask(index)) {
      add_flag(!tsh::item(index).equals(0));
    } else {
      select_at(tsh::item(index).to_int());
    }
  }
  return sliced;
}

// Nearly every subscript is integers and slices, no more of them than dimensions. Picking those
// needs none of the bookkeeping above, unless autograd is to record it.
bool is_plain(const Tensor& input, Items items) {
  return std::ssize(items) <= input.rank() && !autograd::requires_grad(input) &&
         std::ranges::all_of(items, [](const Item& item) {
           return std::holds_alternative<int64_t>(item) ||
                  std::holds_alternative<subscript::Slice>(item);
         });
}

[[gnu::flatten]] Tensor plain_view(const Tensor& input, Items items) {
  return make_view_by(input, [&](Layout& layout) {
    int dim = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      if (const auto* slice = std::get_if<subscript::Slice>(&items[i])) {
        slice_in(layout, dim++, slice->start, slice->stop, slice->step);
      } else {
        select_in(layout, dim,
                  wrap_index(std::get<int64_t>(items[i]), layout.size(dim), static_cast<int>(i)));
      }
    }
  });
}

Tensor view_of(const Tensor& input, Items items, Sliced& sliced) {
  OpScope op(kIndex.with_backward(sliced.node), {&input});
  if (!sliced.picks_part) {
    op.derive(0, {}, reshape_back);
  } else if (op.needs(0)) {
    op.derive_strided({autograd::StridedEdge::Kind::kPart,
                       apply_basic_items(contiguous_layout(input.sizes()), items).layout});
  }
  return op.view(std::move(sliced.layout));
}

// The tensor itself if the basic items pick all of it.
Tensor part_picked(const Tensor& input, Items items, Sliced& sliced) {
  return sliced.node.empty() ? input : view_of(input, items, sliced);
}

std::vector<Tensor> tensors_of(std::span<const DimIndex> indices) {
  std::vector<Tensor> tensors;
  for (const DimIndex& entry : indices) tensors.push_back(entry.index);
  return tensors;
}

void check_mask_sizes(const DimIndex& entry, IntSpan sizes) {
  const auto& [mask, dim, dropped] = entry;
  const IntSpan covered = sizes.subspan(dim, mask.rank());
  if (same(mask.sizes(), covered)) return;
  throw IndexError(
      "a mask of sizes {} does not match the sizes {} that it indexes, from dim {} on\nmasks do "
      "not broadcast",
      tuple_text(mask.sizes()), tuple_text(covered), dim + dropped);
}

// Index tensors, with masks turned into positions, and how they shape the selection.
class AdvancedIndex {
 public:
  AdvancedIndex(const Tensor& tensor, std::span<const DimIndex> given) {
    const autograd::Pause pause;
    for (const DimIndex& entry : given) add(tensor, entry);
    for (const auto& [index, dim, dropped] : indices_) {
      try {
        picked_ = broadcast_sizes(picked_, index.sizes());
      } catch (const RuntimeError& error) {
        throw IndexError("the index tensors are matched element by element, but {}", error.what());
      }
      indexed_.set(dim);
    }
    if (element_count(picked_) > 0) refuse_empty_dims(tensor.sizes(), indices_, kIndexError);
    // Neighbouring indices leave their dimensions in place; separated ones move to the front.
    const bool neighbours = indices_.back().dim - indices_.front().dim + 1 == std::ssize(indices_);
    before_ = neighbours ? indices_.front().dim : 0;
    const int after = tensor.rank() - static_cast<int>(indices_.size()) - before_;
    // Align the indices with views, as PyTorch does: even the strides of their added dimensions
    // affect the result's.
    DimVector aligned(before_, 1);
    aligned.append(picked_);
    aligned.append(after, 1);
    for (DimIndex& entry : indices_) {
      entry.index = view(as_dtype(expand(entry.index, picked_), Dtype::kInt64), aligned);
    }
  }

  std::span<const DimIndex> indices() const { return indices_; }

  Layout strided(const Layout& layout) const {
    Layout result({}, layout.offset);
    for (int d = 0; d < layout.rank(); ++d) {
      if (!indexed_[d]) result.push_back(layout.size(d), layout.stride(d));
    }
    for (size_t d = picked_.size(); d-- > 0;) result.insert(before_, picked_[d], 0);
    return result;
  }

  Selection select(const Layout& layout) const {
    return select_elements(layout, strided(layout), indices_, {true, kIndexError});
  }

  std::optional<LoneIndex> lone(const Layout& layout) const {
    if (indices_.size() != 1) return std::nullopt;
    return LoneIndex{strided(layout), indices_.front(), true};
  }

  Layout result_layout(const Layout& source) const {
    std::vector<const Layout*> operands = {&source};
    for (const DimIndex& entry : indices_) operands.push_back(&entry.index.layout());
    return layout_following(source.sizes(), operands);
  }

 private:
  void add(const Tensor& tensor, const DimIndex& entry) {
    const Tensor& index = entry.index;
    if (index.device() != Device::kCpu && index.device() != tensor.device()) {
      throw RuntimeError(
          "a tensor on {} cannot be indexed by one on {}\nhelp: move the index with .to(device)",
          name_of(tensor.device()), name_of(index.device()));
    }
    if (is_mask(index)) {
      check_mask_sizes(entry, tensor.sizes());
      int dim = entry.dim;
      for (const Tensor& positions : nonzero_by_dim(index)) indices_.push_back({positions, dim++});
    } else if (index.dtype() == Dtype::kInt64 || index.dtype() == Dtype::kInt32) {
      indices_.push_back(entry);
    } else {
      throw IndexError(
          "an index tensor must be int64, int32 or bool, not {}\nhelp: convert with .long()",
          name_of(index.dtype()));
    }
  }

  std::vector<DimIndex> indices_;
  DimVector picked_;  // The sizes that the indices broadcast to.
  DimSet indexed_;
  int before_ = 0;
};

Tensor put(const OpInfo& info, const Tensor& input, std::span<const DimIndex> indices,
           const Tensor& values, bool accumulate, const Destination& into) {
  // One mask and one value is a masked fill, which converts the value and may overlap the mask.
  if (const auto& [mask, dim, dropped] = indices.front();
      indices.size() == 1 && is_mask(mask) && !accumulate && values.numel() == 1 &&
      (values.device() == Device::kCpu || values.device() == input.device()) &&
      mask.device() == input.device()) {
    check_mask_sizes(indices.front(), input.sizes());
    Layout aligned = mask.layout();
    while (aligned.rank() < input.rank() - dim) unsqueeze_in(aligned, aligned.rank());
    const Tensor picked = make_view(mask, aligned);
    OpScope op(info, {&input, &values}, into);
    derive_masked_fill(op, picked);
    const Tensor destination = into.is_fresh() ? clone(input) : input;
    masked_fill(destination, picked, fill_value(tsh::view(values, {}), input.device()),
                Destination::in_place(destination));
    return op.finish(destination);
  }
  const AdvancedIndex advanced(input, indices);
  if (const Layout picked = advanced.strided(input.layout());
      !broadcasts_to(values.sizes(), picked.sizes())) {
    throw RuntimeError("values of sizes {} do not broadcast to the sizes {} that the indices pick",
                       tuple_text(values.sizes()), tuple_text(picked.sizes()));
  }
  if (values.dtype() != input.dtype()) {
    throw RuntimeError(
        "writing through index tensors does not convert {} to {}\nhelp: use values.to({})",
        name_of(values.dtype()), name_of(input.dtype()), name_of(input.dtype()));
  }
  const Scatter scatter = {[&](const Layout& layout) { return advanced.select(layout); },
                           values,
                           accumulate ? Combine::kAdd : Combine::kReplace,
                           MemoryFormat::kPreserve,
                           nullptr,
                           tensors_of(advanced.indices())};
  return write_selection({info, &values, tensors_of(indices), SavesUnread::kIndices}, input,
                         scatter, into);
}

// Leading dimensions of size 1 are dropped from an assigned value (PyTorch's slicePrefix1sSize).
Tensor without_leading_ones(const Tensor& value) {
  if (value.rank() == 0 || value.size(0) != 1) return value;
  OpScope op(kIndex.with_backward("ViewBackward0"), {&value});
  op.derive(0, {}, reshape_back);
  Layout layout = value.layout();
  while (layout.rank() > 0 && layout.size(0) == 1) layout.erase(0);
  return op.view(std::move(layout));
}

void assign_tensor(const Tensor& view, const Tensor& value) {
  if (same(view.sizes(), value.sizes())) {
    copy_into(view, value);
  } else if (value.rank() == 0 &&
             (value.device() == Device::kCpu || value.device() == view.device())) {
    fill(view, value);
  } else {
    // Broadcasting first makes the value an expanded tensor, which PyTorch's overlap check skips.
    const Tensor source = without_leading_ones(value);
    const bool stretches =
        !same(source.sizes(), view.sizes()) && broadcasts_to(source.sizes(), view.sizes());
    copy_into(view, stretches ? expand(source, view.sizes()) : source);
  }
}

[[gnu::noinline]] Tensor index_in_general(const Tensor& input, Items items) {
  Sliced sliced = apply_basic_items(input.layout(), items);
  // PyTorch slices even if a lone slice picks everything.
  if (items.size() == 1 && std::holds_alternative<subscript::Slice>(items[0])) {
    sliced.node = "SliceBackward0";
    sliced.picks_part = true;
  }
  if (sliced.indices.empty())
    return sliced.node.empty() ? alias(input) : view_of(input, items, sliced);
  const Tensor view = part_picked(input, items, sliced);
  const AdvancedIndex advanced(view, sliced.indices);
  return read_selection({kIndex, &view, tensors_of(sliced.indices)}, view,
                        {[&](const Layout& layout) { return advanced.select(layout); },
                         advanced.result_layout(advanced.strided(view.layout())),
                         advanced.lone(view.layout()), StepKind::kIndexedCopy});
}

}  // namespace

Tensor index(const Tensor& input, Items items) {
  require_strided(input, kIndex.if_sparse);
  return is_plain(input, items) ? plain_view(input, items) : index_in_general(input, items);
}

std::optional<DimVector> repeated_position(const Tensor& input, Items items) {
  constexpr int64_t kMostCompared = 1 << 16;
  const Sliced sliced = apply_basic_items(input.layout(), items);
  const auto on_meta = [](const DimIndex& entry) { return entry.index.device() == Device::kMeta; };
  // A mask names each element once, whatever stands beside it.
  const auto is_masking = [](const DimIndex& entry) { return is_mask(entry.index); };
  if (std::ranges::all_of(sliced.indices, is_masking) ||
      std::ranges::any_of(sliced.indices, on_meta))
    return std::nullopt;
  const Tensor view = make_view(input, sliced.layout);
  const AdvancedIndex advanced(view, sliced.indices);
  std::vector<Tensor> positions;
  DimVector extents;
  for (const DimIndex& entry : advanced.indices()) {
    positions.push_back(on_host(entry.index));
    extents.push_back(view.size(entry.dim));
  }
  std::vector<int64_t> named;
  walk_indices(positions[0].sizes(), [&](IntSpan at) {
    int64_t flat = 0;
    for (size_t d = 0; d < extents.size(); ++d)
      flat = flat * extents[d] + (element_at(positions[d], at).to_int() + extents[d]) % extents[d];
    named.push_back(flat);
    return std::ssize(named) < kMostCompared;
  });
  std::ranges::sort(named);
  const auto twice = std::ranges::adjacent_find(named);
  return twice != named.end() ? std::optional(index_at(*twice, extents)) : std::nullopt;
}

void assign(const Tensor& destination, Items items, const Operand& value) {
  if (destination.is_sparse())
    throw TypeError(
        "a sparse tensor cannot be assigned to\nhelp: write to its ._values(), or convert with "
        ".to_dense()");
  if (const bool* flag = items.size() == 1 ? std::get_if<bool>(items.data()) : nullptr) {
    if (*flag) return assign(destination, std::array{Item(subscript::NewAxis())}, value);
    // Nothing is stored, yet PyTorch refuses a number that does not fit.
    if (!value.is_tensor()) fill_element(value.number(), destination.dtype(), 1);
    return;
  }
  // Slices alone may pick the whole, and then the write is logged as one to the tensor itself.
  const auto is_position = [](const Item& item) { return std::holds_alternative<int64_t>(item); };
  if (!value.is_tensor() && is_plain(destination, items) &&
      std::ranges::any_of(items, is_position)) {
    assign_number(plain_view(destination, items), value.number());
    return;
  }
  Sliced sliced = apply_basic_items(destination.layout(), items);
  const Tensor view = part_picked(destination, items, sliced);
  if (!sliced.indices.empty()) {
    put(kIndexPut, view, sliced.indices,
        value.is_tensor() ? without_leading_ones(value.tensor())
                          : full({}, value.number(), {view.dtype(), Device::kCpu}),
        false, Destination::in_place(view));
  } else if (value.is_tensor()) {
    assign_tensor(view, value.tensor());
  } else {
    assign_number(view, value.number());
  }
}

Tensor index_put(const Tensor& input, std::span<const Tensor> indices, const Tensor& values,
                 bool accumulate, Destination into) {
  if (indices.empty()) throw RuntimeError("index_put needs at least one index tensor");
  std::vector<DimIndex> placed;
  int dim = 0;
  for (const Tensor& index : indices) {
    if (dims_taken_by(index) == 0) continue;
    placed.push_back({index, std::exchange(dim, dim + dims_taken_by(index))});
  }
  if (placed.empty())
    throw IndexError(
        "index_put takes no zero-dimensional mask\nhelp: assign with x[mask] = values");
  if (const int64_t count = std::max<int64_t>(dim, std::ssize(indices)); count > input.rank())
    throw_too_many_indices(count, input.sizes());
  return put(kIndexPut, input, placed, values, accumulate, into);
}

void add_blocks(const Tensor& destination, std::span<const Tensor> indices, const Tensor& blocks) {
  std::vector<DimIndex> placed;
  for (const Tensor& index : indices) placed.push_back({index, static_cast<int>(placed.size())});
  const size_t rank = blocks.rank() - 1;
  OpInfo info = kIndexPut;
  info.write.allows_expanded =
      blocks.numel() == 0 ||
      !is_expanded({{destination.sizes().last(rank), destination.strides().last(rank)}});
  put(info, destination, placed, blocks, true, Destination::in_place(destination));
}

Tensor nonzero(const Tensor& input, Destination into) {
  constexpr OpInfo kNonzero = {"nonzero", "", kIndexedWrite, Gradient::kNone};
  OpScope op(kNonzero, {&input}, into);
  require_values(input);
  const Tensor mask = copy_as(input, contiguous_layout(input.sizes()), Dtype::kBool);
  const int64_t count = item(sum(mask, {}, false)).to_int();
  // PyTorch stores the result by columns.
  const Layout layout = SizesAndStrides(DimVector{count, input.rank()}, DimVector{1, count});
  const std::array inputs = {&mask};
  return op.produce(
      {layout, Dtype::kInt64, input.device()}, {kNonzero.write, inputs, op.write().inputs},
      [](const WriteGate& gate) { gate.backend().list_true(gate.output(), gate.input(0)); });
}

std::vector<Tensor> nonzero_by_dim(const Tensor& input) {
  return unbind(nonzero(atleast(input, 1)), 1);
}

}  // namespace tsh

#include "runtime/ops/selection.h"

#include "kernels/common/backend.h"
#include "runtime/core/transfer.h"
#include "runtime/gate/hazards.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"

namespace tsh {
namespace {

constexpr TensorOptions kHostIndices = {Dtype::kInt64, Device::kCpu};

// `whole` is the view of `destination` that may be stored to.
void scatter_into(const Tensor& destination, const kernels::StridedView& whole,
                  const Selection& selection, const kernels::StridedView& values, Combine combine,
                  bool overlapping) {
  if (selection.strided.empty()) return;
  destination.storage().backend()->scatter(
      part_of(whole, {selection.strided, 0}),
      on_device(selection.offsets, destination.device()).checked_view(), values, combine,
      {destination.layout().end_offset() - destination.offset(), overlapping});
}

int64_t first_out_of_range(const Tensor& index, const kernels::IndexedDimension& dim) {
  const Tensor host = on_host(index);
  int64_t entry = 0;
  walk_indices(host.sizes(), [&](IntSpan position) {
    entry = element_at(host, position).to_int();
    return dim.admits(entry);
  });
  return entry;
}

// For each element of the destination: 0 if it is left alone, else a number for the element of
// `values` that it gets. When values are combined and not replaced, each index gets a number of its
// own.
Tensor origins_of(const Tensor& destination, const Scatter& scatter) {
  Tensor origins = zeros(contiguous_layout(destination.sizes()), kHostIndices);
  const Selection selection = scatter.select(origins.layout());
  const Layout values = scatter.combine != Combine::kReplace
                            ? contiguous_layout(selection.strided.sizes())
                            : Layout(scatter.values.layout(), 0);
  const Tensor numbers = arange(1, values.end_offset() + 1, 1, kHostIndices);
  scatter_into(origins, origins.checked_view(), selection, part_of(numbers.checked_view(), values),
               Combine::kReplace, false);
  return origins;
}

Tensor gather_from(const Tensor& input, const Selection& selection, Layout result, StepKind kind,
                   const Destination& into, const Write& write) {
  if (input.device() != Device::kMeta) require_values(selection.offsets);
  return produce(into, {std::move(result), input.dtype(), input.device(), kind}, write,
                 [&](const WriteGate& gate) {
                   gate.backend().gather(
                       gate.output(), part_of(gate.read(input), {selection.strided, 0}),
                       on_device(selection.offsets, input.device()).checked_view());
                 });
}

// Gives nothing if no fused kernel applies or an index is out of range. The general path then
// reports any error.
std::optional<Tensor> try_fused_gather(const Tensor& input, const Gather& gather,
                                       const Write& write) {
  const auto& [strided, entry, allows_negative] = gather.lone.value();
  const Tensor& index = entry.index;
  if (!has_fused_kernels(input) || index.device() != input.device() ||
      index.dtype() != Dtype::kInt64 || index.is_sparse() || input.rank() == 0 ||
      input.numel() == 0 || !input.fits_storage())
    return std::nullopt;
  const kernels::IndexedDimension dim = {input.size(entry.dim), input.stride(entry.dim),
                                         allows_negative};
  bool is_done = false;
  Tensor result = produce({}, {gather.result, input.dtype(), input.device(), gather.kind}, write,
                          [&](const WriteGate& gate) {
                            is_done = gate.backend().fused()->gather_along(
                                gate.output(), part_of(gate.read(input), {gather.lone->strided, 0}),
                                gate.read(index), dim);
                          });
  return is_done ? std::optional(std::move(result)) : std::nullopt;
}

// `plain` is the selection for a contiguous layout.
void derive_scatter(OpScope& op, const IndexedCall& call, const Selection& plain, Combine combine) {
  if (op.needs(0) && combine == Combine::kAdd) {
    op.add_derivative(0, call.saved_for_passing_on(), pass_through);
  } else if (op.needs(0)) {
    op.add_derivative(0, call.saved_indices(), [plain](const Backward& b) {
      Tensor rest = clone(b.grad, MemoryFormat::kContiguous);
      store_selection(rest, plain, zeros({}, {rest.dtype(), Device::kCpu}), Combine::kReplace);
      return rest;
    });
  }
  if (!op.needs(1)) return;
  op.add_derivative(1, call.saved_for_source(),
                    [plain](const Backward& b) { return selected_from(b.grad, plain); });
}

}  // namespace

bool may_overlap_itself(const Layout& layout) {
  return find_self_overlap({layout.sizes(), layout.strides(), 0, 1}).answer != Answer::kNo;
}

IndexedCall::IndexedCall(const OpInfo& op_info, const Tensor* source, std::vector<Tensor> indices,
                         SavesUnread unread)
    : info(op_info), indices_(std::move(indices)), arguments_(refs_to(indices_)), unread_(unread) {
  if (source != nullptr) arguments_.insert(arguments_.begin(), source);
}

std::vector<ToSave> IndexedCall::saved_for_source() const {
  std::vector<ToSave> saved = saved_indices();
  if (unread_ == SavesUnread::kSource || unread_ == SavesUnread::kSourceAndIndices)
    saved.push_back(only_checked(*arguments_.front()));
  return saved;
}

std::vector<ToSave> IndexedCall::saved_for_passing_on() const {
  std::vector<ToSave> saved;
  if (unread_ == SavesUnread::kIndices || unread_ == SavesUnread::kSourceAndIndices)
    std::ranges::transform(indices_, std::back_inserter(saved), only_checked);
  return saved;
}

void refuse_empty_dims(IntSpan sizes, std::span<const DimIndex> indices, const ErrorClass& error) {
  for (const auto& [index, dim, dropped] : indices) {
    if (sizes[dim] > 0) continue;
    throw Error(error,
                fmt::format("dim {} is empty, so every index is out of range", dim + dropped));
  }
}

Selection select_elements(const Layout& layout, Layout strided, std::span<const DimIndex> indices,
                          const IndexRules& rules) {
  DimVector sizes;
  Device device = Device::kCpu;
  for (const auto& [index, dim, dropped] : indices) {
    sizes = broadcast_sizes(sizes, index.sizes());
    if (index.device() != Device::kCpu && device != Device::kMeta) device = index.device();
  }
  // Unlike zeros, this can reuse a freed block, and so takes no page faults.
  Tensor offsets = full(contiguous_layout(sizes), 0, {Dtype::kInt64, device});
  if (offsets.numel() == 0 || (strided.empty() && !rules.checks_unused))
    return {std::move(strided), std::move(offsets)};
  refuse_empty_dims(layout.sizes(), indices, rules.out_of_range);
  if (device == Device::kMeta) return {std::move(strided), std::move(offsets)};

  for (const auto& [index, dim, dropped] : indices) {
    const kernels::IndexedDimension range = {layout.size(dim), layout.stride(dim),
                                             rules.allows_negative};
    const bool in_range = offsets.storage().backend()->add_offsets(
        offsets.checked_view(), as_dtype(on_device(index, device), Dtype::kInt64).checked_view(),
        range);
    if (in_range) continue;
    throw Error(rules.out_of_range,
                fmt::format("index {} is out of range for dim {} of size {}: {} takes {} to {}",
                            first_out_of_range(index, range), dim + dropped, range.size,
                            context.operation.name, range.least(), range.size - 1));
  }
  return {std::move(strided), std::move(offsets)};
}

Tensor read_selection(const IndexedCall& call, const Tensor& input, const Gather& gather,
                      const Destination& into) {
  OpScope op(call.info, {&input}, into);
  if (op.needs(0)) {
    op.add_derivative(0, call.saved_for_source(),
                      [plain = gather.select(contiguous_layout(input.sizes()))](const Backward& b) {
                        Tensor sums = zero_gradient(b);
                        store_selection(sums, plain, b.grad, Combine::kAdd);
                        return sums;
                      });
  }
  if (into.is_fresh() && gather.lone) {
    if (std::optional<Tensor> result = try_fused_gather(input, gather, op.write()))
      return op.finish(*std::move(result));
  }
  return op.finish(gather_from(input, gather.select(input.layout()), gather.result, gather.kind,
                               into, into.is_fresh() ? op.write() : call.write()));
}

Tensor selected_from(const Tensor& tensor, const Selection& plain) {
  const Tensor packed = is_contiguous(tensor.layout())
                            ? tensor
                            : copy_as(tensor, contiguous_layout(tensor.sizes()), tensor.dtype());
  return gather_from(packed, plain, contiguous_layout(plain.strided.sizes()), StepKind::kCopy, {},
                     {{}, std::array{&packed}});
}

void store_selection(const Tensor& destination, const Selection& selection, const Tensor& values,
                     Combine combine) {
  const std::array inputs = {&values};
  Write write = {{combine != Combine::kReplace ? Effect::kPointwise : Effect::kCopy}, inputs};
  write.stores.selection = &selection;
  write_in_place(destination, write, [&](const WriteGate& gate) {
    scatter_into(destination, gate.output(), selection, gate.input(0), combine,
                 may_overlap_itself(without_repeats(selection.strided)));
  });
}

Tensor store_updated(OpScope& op, const IndexedCall& call, const Tensor& input,
                     const Tensor& updated) {
  // PyTorch first copies the input to out=, so the two may coincide but not overlap in part.
  const Tensor& out = op.into().tensor();
  if (input.shares_storage(out) && same(input.sizes(), out.sizes()) && !input.coincides_with(out)) {
    const std::array copied = {&input};
    const Write first_copy = {{Effect::kCopy}, copied};
    refuse_overlapping_input(out, input, first_copy);
    if (out.numel() > 0 && find_overlap(out.footprint(), input.footprint()).answer != Answer::kNo)
      warn_if_input_is_overwritten(out, input, first_copy);
  }
  return op.store(updated, call.write());
}

Tensor write_selection(const IndexedCall& call, const Tensor& input, const Scatter& scatter,
                       const Destination& into) {
  OpScope op(call.info, {&input, &scatter.values}, into);
  if (into.is_out())
    return store_updated(op, call, input, write_selection(call, input, scatter, {}));
  if (op.records() && !call.info.backward.empty())
    derive_scatter(op, call, scatter.select(contiguous_layout(input.sizes())), scatter.combine);
  const Tensor destination = into.is_fresh() ? clone(input, scatter.format) : input;
  const Selection selection = scatter.select(destination.layout());
  const bool has_values = destination.device() != Device::kMeta;
  if (has_values) require_values(selection.offsets);
  const bool overlapping = has_values && may_overlap_itself(destination.layout());
  std::optional<Tensor> origins;
  if (overlapping && destination.numel() <= StoreWalk::kLimit)
    origins = origins_of(destination, scatter);
  const std::array inputs = {&scatter.values, scatter.unscaled};
  Write write = call.write();
  write.effect = scatter.combine != Combine::kReplace ? Effect::kPointwise : Effect::kCopy;
  write.inputs = std::span(inputs).first(scatter.unscaled != nullptr ? 2 : 1);
  write.stores = {.selection = &selection,
                  .origins = origins ? &*origins : nullptr,
                  .indices = scatter.indices};
  return op.finish(write_in_place(destination, write, [&](const WriteGate& gate) {
    scatter_into(destination, gate.output(), selection, gate.input(0), scatter.combine,
                 overlapping);
  }));
}

}  // namespace tsh

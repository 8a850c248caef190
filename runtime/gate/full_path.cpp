// The gate's full path, for a write that is not routine (see write_gate.cpp). It refuses what
// PyTorch refuses, warns of the other overlaps, and gives the kernel a copy of each operand that it
// cannot take as it lies.
#include <algorithm>

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/context.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/core/uninitialized.h"
#include "runtime/gate/hazards.h"
#include "runtime/gate/relayout.h"
#include "runtime/gate/write_gate.h"
#include "runtime/graph/node.h"

namespace tsh {
namespace {

using kernels::Contents;

// Listing the elements that a mask or index picks takes a walk over all the write's indices. These
// are the most that are walked for the write log, and for Context::on_write.
constexpr int64_t kMaxListedForLog = 1024;
constexpr int64_t kMaxListedForHook = int64_t{1} << 22;

bool is_host_scalar(const Tensor& tensor) {
  return tensor.rank() == 0 && tensor.device() == Device::kCpu;
}

// Overlapping windows can have so many more indices than elements that one write takes hours.
bool has_far_more_indices_than_elements(const Tensor& tensor) {
  constexpr int64_t kQuick = int64_t{1} << 26;
  constexpr int64_t kVisitsPerElement = 16;
  return tensor.numel() > kQuick && tensor.device() == Device::kCpu &&
         tensor.numel() / kVisitsPerElement > tensor.layout().end_offset() - tensor.offset();
}

[[noreturn]] void throw_mixed_devices(Device a, Device b) {
  throw RuntimeError(
      "{} got tensors on {} and on {}\nhelp: move them to one device with .to(device)",
      context.operation.name, name_of(a), name_of(b));
}

void check_result_fits(const Destination& into, const Result& result, const Write& write) {
  const Tensor& destination = into.tensor();
  if (write.out_dtype == OutDtype::kSame) check_out_dtype(into, result.dtype);
  const auto is_destination = [&](const Tensor* input) { return input->is(destination); };
  if (!same(destination.sizes(), result.layout.sizes()) &&
      (into.is_in_place() ||
       (write.effect != Effect::kMixing && std::ranges::any_of(write.inputs, is_destination)))) {
    throw RuntimeError(
        "the result of {} has sizes {}, so it cannot be stored in a tensor of sizes {}\na tensor "
        "does not grow in place\nhelp: make a new one, as in x = x + y",
        context.operation.name, tuple_text(result.layout.sizes()), tuple_text(destination.sizes()));
  }
  if (!can_cast(result.dtype, destination.dtype())) {
    throw RuntimeError(
        "the result of {} is {}, which cannot be stored in a tensor of {}\nhelp: convert the "
        "tensor first with .to({}), or make a new one, as in x = x / y",
        context.operation.name, name_of(result.dtype), name_of(destination.dtype()),
        name_of(result.dtype));
  }
}

// An OpScope pauses the recording before it comes to the gate. If recording is still on, this write
// has no scope, and would silently cut the autograd graph.
void refuse_unrecorded(const Tensor* destination, Dtype dtype, const Write& write) {
  using autograd::is_tracked;
  if (!autograd::is_recording() || !is_inexact(dtype) ||
      (!is_tracked(destination) && std::ranges::none_of(write.inputs, is_tracked)))
    return;
  throw RuntimeError(
      "{} has no derivative here, but one of its tensors requires grad\nhelp: call it under `with "
      "torch.no_grad():`, or .detach() that tensor",
      context.operation.name);
}

void refuse_sparse_operands(const Tensor* destination, const Write& write) {
  if (destination != nullptr) require_strided(*destination);
  for (const Tensor* input : write.inputs) require_strided(*input);
}

}  // namespace

[[gnu::noinline]] void WriteGate::open_fresh(const Result& result) {
  full_path_.emplace();
  refuse_sparse_operands(nullptr, write_);
  refuse_unrecorded(nullptr, result.dtype, write_);
  const Tensor* source = write_.inputs.empty() ? nullptr : write_.inputs.front();
  target_ = Tensor::allocate(result.layout, result.dtype, result.device, Contents::kAnything,
                             result.kind, source);
  if (source != nullptr && source->storage().unwritten && copies_only_its_parent(result.kind))
    inherit_unwritten(*target_, *source);
  prepare_operands();
}

[[gnu::noinline]] void WriteGate::open_existing(const Destination& into, const Result& result) {
  full_path_.emplace();
  refuse_sparse_operands(&into.tensor(), write_);
  check_result_fits(into, result, write_);
  const Tensor& destination = into.tensor();
  if (into.is_out()) refuse_unrecorded(&destination, destination.dtype(), write_);
  const bool resizes = !same(destination.sizes(), result.layout.sizes());
  if (resizes) {
    admit_resized(destination, {result.layout, destination.offset()});
  } else {
    admit(destination);
  }
  // A kernel rounds once, from its arithmetic dtype to the output's, but PyTorch rounds to the
  // result's dtype on the way. And only a copy converts to an extended dtype.
  const bool converts_apart =
      result.dtype != destination.dtype() &&
      (arithmetic_dtype(result.dtype) != result.dtype || is_extended(destination.dtype()));
  if (resizes || converts_apart || full_path_->overlaps_itself ||
      write_.effect == Effect::kMixing) {
    target_ = Tensor::allocate(resizes || write_.effect == Effect::kMixing
                                   ? result.layout
                                   : contiguous_layout(destination.sizes()),
                               result.dtype, destination.device(), Contents::kAnything);
  } else {
    target_ = destination;
  }
  prepare_operands();
}

[[gnu::noinline]] void WriteGate::open_in_place(const Tensor& destination) {
  full_path_.emplace();
  refuse_sparse_operands(&destination, write_);
  admit(destination);
  const bool order_matters = full_path_->overlaps_itself && write_.stores.everywhere() &&
                             write_.effect != Effect::kConstant;
  target_ = order_matters
                ? Tensor::allocate(contiguous_layout(destination.sizes()), destination.dtype(),
                                   destination.device(), Contents::kAnything)
                : destination;
  prepare_operands();
}

bool WriteGate::may_be_output(const Tensor& input) const {
  if (write_.may_be_output == MayBeOutput::kNone) return false;
  const bool is_first = write_.may_be_output == MayBeOutput::kFirst;
  return &input == (is_first ? write_.arguments.front() : write_.arguments.back()) &&
         input.coincides_with(*destination_);
}

void WriteGate::refuse_hazards(const Tensor& destination) const {
  if (!write_.allows_expanded) refuse_expanded_destination(destination);
  for (const Tensor* input : write_.inputs) {
    if (input->device() != destination.device() && !is_host_scalar(*input))
      throw_mixed_devices(destination.device(), input->device());
    if (input->shares_storage(destination)) input->require_in_bounds();
  }
  for (const Tensor* argument : write_.arguments) {
    if (!argument->shares_storage(destination) || may_be_output(*argument)) continue;
    if (argument->is(destination) && write_.refuses != Refuses::kAnyOverlap) continue;
    refuse_overlapping_input(destination, *argument, write_);
  }
}

// PyTorch resizes out= where it lies, so it may grow over an input.
void WriteGate::admit_resized(const Tensor& destination, Layout layout) {
  destination_ = &destination;
  const Tensor resized =
      shallow_copy(destination, Counter::kOwn, std::move(layout), destination.dtype());
  const bool checks_resized = write_.effect == Effect::kMixing && !write_.checks_before_resizing;
  refuse_hazards(checks_resized ? resized : destination);
  for (const Tensor* argument : write_.arguments) {
    if (argument->is(destination) && !may_be_output(*argument))
      refuse_overlapping_input(destination, *argument, write_);
  }
  for (const Tensor* input : write_.inputs) {
    if (!input->shares_storage(resized) || resized.numel() == 0 || may_be_output(*input)) continue;
    if (warn_if_input_is_overwritten(resized, *input, write_)) return;
  }
}

void WriteGate::admit(const Tensor& destination) {
  destination_ = &destination;
  destination.require_in_bounds();
  refuse_hazards(destination);
  if (destination.numel() == 0) return;

  bool warned = false;
  const bool fills = write_.effect == Effect::kConstant && write_.stores.everywhere();
  full_path_->overlaps_itself =
      !fills && find_self_overlap(destination.footprint()).answer != Answer::kNo;
  if (full_path_->overlaps_itself) warned = warn_if_stores_collide(destination, write_);

  const bool by_index = write_.effect != Effect::kMixing && write_.stores.selection == nullptr;
  for (size_t i = 0; i < write_.inputs.size(); ++i) {
    const Tensor& input = *write_.inputs[i];
    if (!input.shares_storage(destination) || may_be_output(input)) continue;
    if (by_index && input.coincides_with(destination)) continue;
    if (find_overlap(destination.footprint(), input.footprint()).answer == Answer::kNo) continue;
    warned = warned || warn_if_input_is_overwritten(destination, input, write_);
    if (write_.effect != Effect::kMixing) replace_input(i, snapshot(input));
  }
  if (write_.stores.everywhere()) return;
  // The selection was worked out beforehand, so an index needs no snapshot.
  for (const Tensor& index : write_.stores.indices) {
    warned = warned || (index.shares_storage(destination) &&
                        warn_if_input_is_overwritten(destination, index, write_));
  }
  // List the stored elements now, as the kernel may overwrite a mask that is the destination. On a
  // GPU that would wait for the device, so the log does without.
  const Selection* selection = write_.stores.selection;
  const bool is_local =
      (selection != nullptr ? selection->offsets : destination).device() != Device::kCuda;
  full_path_->coverage =
      coverage_of(destination, write_.stores,
                  context.on_write ? kMaxListedForHook : (is_local ? kMaxListedForLog : 0));
  if (selection != nullptr && write_.effect == Effect::kPointwise &&
      destination.storage().unwritten)
    warn_if_adding_to_uninitialized(destination, full_path_->coverage);
}

void WriteGate::replace_input(size_t position, Tensor replacement) {
  full_path_->replacements.resize(write_.inputs.size());
  full_path_->replacements[position] = std::move(replacement);
}

const Tensor& WriteGate::current_input(size_t position) const {
  if (full_path_->replacements.empty() || !full_path_->replacements[position])
    return *write_.inputs[position];
  return *full_path_->replacements[position];
}

kernels::StridedView WriteGate::kernel_view(const Tensor& tensor) const {
  const Tensor& plain =
      tensor.signs().any() ? resolved_.emplace_front(resolved_mirror(tensor)) : tensor;
  kernels::StridedView view = plain.checked_view();
  view.host_scalar = is_host_scalar(plain);
  return view;
}

void WriteGate::prepare_operands() {
  for (const Tensor* argument : write_.arguments) {
    if (argument->storage().unwritten && write_.uses_every_element && target_->numel() > 0)
      warn_if_uninitialized(*argument);
  }
  if (target_->signs().any()) target_ = resolved_mirror(*target_);
  if (write_.on_host && target_->device() == Device::kCuda && target_->numel() > 0) {
    // The mirror goes back to the GPU as one block, so it needs the old bytes only if the target
    // has gaps.
    full_path_->host_mirror = is_non_overlapping_and_dense(target_->layout())
                                  ? Tensor::allocate({target_->layout(), 0}, target_->dtype(),
                                                     Device::kCpu, Contents::kAnything)
                                  : mirror(*target_, Device::kCpu);
  }
  // A write to huge overlapping windows goes to a copy, so that Ctrl-C can stop it and leave
  // nothing half written.
  const bool uses_scratch = has_far_more_indices_than_elements(*target_);
  if (uses_scratch) full_path_->host_mirror = mirror(*target_, Device::kCpu);
  output_ = kernel_target().checked_view();
  output_.is_scratch = uses_scratch;
  if (destination_ != nullptr)
    destination_->storage().announce_write(destination_->impl().counter.get());
  if (has_elements()) return;
  // No kernel will ask for the inputs, yet meta tensors get the CPU's checks.
  for (size_t i = 0; i < write_.inputs.size(); ++i) input(i);
}

kernels::StridedView WriteGate::read(const Tensor& tensor) const {
  for (size_t i = 0; full_path_ && i < full_path_->replacements.size(); ++i) {
    if (write_.inputs[i]->is(tensor)) return input(i);
  }
  return kernel_view(tensor);
}

[[gnu::noinline]] void WriteGate::deliver() {
  const Tensor& destination = *destination_;
  if (!same(destination.sizes(), target_->sizes())) {
    change_layout_unversioned(destination, {target_->layout(), destination.offset()});
  }
  const Tensor plain = destination.signs().any() ? resolved_mirror(destination) : destination;
  const kernels::StridedView output = plain.checked_view();
  if (output.data == nullptr) return;
  const kernels::StridedView values = target_->checked_view();
  destination.storage().backend()->copy(full_path_->overlaps_itself
                                            ? kernels::plan_sequential_loop(output, values)
                                            : kernels::plan_loop(output, {&values, 1}));
  if (!plain.is(destination)) write_back_resolved(plain, destination);
}

void check_out_dtype(const Destination& into, Dtype dtype) {
  if (into.tensor().dtype() == dtype) return;
  throw RuntimeError(
      "the result of {} is {}, so out= must be too, but it is {}\nhelp: use out.copy_(result) to "
      "convert",
      context.operation.name, name_of(dtype), name_of(into.tensor().dtype()));
}

Device common_device(TensorRefs tensors) {
  std::optional<Device> device;
  for (const Tensor* tensor : tensors) {
    if (is_host_scalar(*tensor)) continue;
    if (device && *device != tensor->device()) throw_mixed_devices(*device, tensor->device());
    device = tensor->device();
  }
  return device.value_or(Device::kCpu);
}

}  // namespace tsh

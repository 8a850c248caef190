// The gate's short path, and the records that every write leaves. The checks of the full path are
// in full_path.cpp.
#include "runtime/gate/write_gate.h"

#include <algorithm>

#include "kernels/common/backend.h"
#include "runtime/core/context.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/core/transfer.h"
#include "runtime/core/uninitialized.h"
#include "runtime/gate/relayout.h"
#include "runtime/graph/node.h"

namespace tsh {
namespace {

using kernels::Contents;

// The gate's short path is for routine writes: those that no check could refuse or warn of, and in
// which a kernel can take each tensor as it lies.
bool is_plain_on_host(const Tensor& tensor) {
  return tensor.device() == Device::kCpu && !tensor.is_sparse() && !tensor.signs().any() &&
         tensor.fits_storage() && !tensor.storage().unwritten;
}

template <typename Test>
bool all_operands(const Write& write, Test test) {
  for (const Tensor* input : write.inputs) {
    if (!test(*input)) return false;
  }
  if (write.arguments.data() == write.inputs.data() &&
      write.arguments.size() == write.inputs.size())
    return true;
  return std::ranges::all_of(write.arguments, [&](const Tensor* given) { return test(*given); });
}

bool is_routine_fresh(const Result& fresh, const Write& write) {
  return fresh.device == Device::kCpu && all_operands(write, [](const Tensor& input) {
           return is_plain_on_host(input) &&
                  !(autograd::requires_grad(input) && autograd::is_recording());
         });
}

bool is_routine_in_place(const Tensor& destination, const Write& write) {
  const bool may_read_itself =
      write.effect != Effect::kMixing && write.refuses != Refuses::kAnyOverlap;
  return is_plain_on_host(destination) && write.stores.mask == nullptr &&
         write.stores.selection == nullptr && is_contiguous(destination.layout()) &&
         all_operands(write, [&](const Tensor& input) {
           return input.is(destination)
                      ? may_read_itself
                      : is_plain_on_host(input) && !input.shares_storage(destination);
         });
}

// `through` is the step of the tensor that is written to.
void bump_version(VersionCounter& counter, Step& through) {
  ++counter.version;
  Writer& writer = counter.last_writer;
  writer.site = context.site;
  writer.operation = context.operation.name;
  writer.callers = context.callers;
  if (writer.through.get() != &through) writer.through = Ref(&through);
}

// PyTorch makes this check when it bumps the version (VariableVersion::bump), so the elements have
// changed by then. Call it after the store.
void refuse_if_inference(const Tensor& tensor) {
  if (tensor.impl().counter->inference == Inference::kYes && !context.inference_mode) [[unlikely]]
    refuse_inference_tensor(tensor, "be written to in place");
}

[[gnu::noinline]] void mark_and_report_write(const Tensor& destination, Step& through,
                                             const Coverage& coverage) {
  if (destination.storage().unwritten) mark_written(destination, coverage);
  if (context.on_write) context.on_write({Ref(&through), coverage});
}

void log_write(const Tensor& destination, Step& through, Coverage&& coverage) {
  Storage& storage = destination.storage();
  bump_version(*destination.impl().counter, through);
  if (storage.unwritten || context.on_write) mark_and_report_write(destination, through, coverage);
  storage.write_log().add(through, std::move(coverage));
  storage.has_unread_write = true;
}

}  // namespace

[[gnu::flatten, gnu::hot]] WriteGate::WriteGate(const Destination& into, const Result& result,
                                                const Write& write)
    : write_(write) {
  if (into.is_fresh()) {
    if (!is_routine_fresh(result, write)) {
      open_fresh(result);
      return;
    }
    open_routine(Tensor::allocate(result.layout, result.dtype, Device::kCpu, Contents::kAnything,
                                  result.kind,
                                  write.inputs.empty() ? nullptr : write.inputs.front()));
  } else if (const Tensor& destination = into.tensor();
             into.is_in_place() && write.effect != Effect::kMixing &&
             destination.dtype() == result.dtype &&
             same(destination.sizes(), result.layout.sizes()) &&
             is_routine_in_place(destination, write)) {
    destination_ = &destination;
    open_routine(destination);
  } else {
    open_existing(into, result);
  }
}

[[gnu::flatten, gnu::hot]] WriteGate::WriteGate(const Tensor& destination, const Write& write)
    : write_(write), destination_(&destination) {
  if (is_routine_in_place(destination, write)) {
    open_routine(destination);
  } else {
    open_in_place(destination);
  }
}

void WriteGate::open_routine(Tensor target) {
  output_ = view_on_host(target);
  output_.host_scalar = false;
  if (destination_ != nullptr) target.storage().announce_write(target.impl().counter.get());
  target_.emplace(std::move(target));
}

[[gnu::flatten]] void WriteGate::log_routine_write() const {
  const ZeroedTriangle* triangle = has_elements() ? write_.stores.triangle : nullptr;
  log_write(*destination_, destination_->provenance(),
            triangle != nullptr ? Coverage{Coverage::Kind::kTriangle, *triangle} : Coverage());
  refuse_if_inference(*destination_);
}

Tensor WriteGate::commit_in_full() {
  if (output_.is_scratch) kernels::throw_if_interrupted();
  if (full_path_->host_mirror) write_back(*full_path_->host_mirror, *target_);
  if (destination_ == nullptr) return *std::move(target_);
  if (!target_->is(*destination_)) deliver();
  log_write(*destination_, destination_->provenance(), std::move(full_path_->coverage));
  refuse_if_inference(*destination_);
  return *destination_;
}

[[gnu::flatten, gnu::hot]] bool try_store_element(const Tensor& destination, IntSpan index,
                                                  Scalar value) {
  const Dtype dtype = destination.dtype();
  if (std::ssize(index) != destination.rank() || destination.numel() == 0 ||
      !is_plain_on_host(destination) || autograd::requires_grad(destination) ||
      destination.is_inference() || is_extended(dtype) || is_16_bit_float(dtype))
    return false;
  const IntSpan sizes = destination.sizes();
  const IntSpan strides = destination.strides();
  Layout element_layout;
  element_layout.offset = destination.offset();
  for (size_t d = 0; d < index.size(); ++d)
    element_layout.offset += wrap_index(index[d], sizes[d], static_cast<int>(d)) * strides[d];
  const Element element = value.checked(dtype);
  const Ref<Step> view = step_after(&destination, StepKind::kView, destination, element_layout);
  destination.storage().announce_write(destination.impl().counter.get());
  element.store(destination.storage().data() + element_layout.offset * element_size(dtype));
  log_write(destination, *view, {});
  return true;
}

bool has_fused_kernels(const Tensor& tensor) {
  kernels::Backend* backend = tensor.storage().backend();
  return backend != nullptr && backend->fused() != nullptr && !is_extended(tensor.dtype());
}

void copy_elements(kernels::Backend& backend, const kernels::StridedView& to,
                   const kernels::StridedView& from) {
  if (element_count(to.sizes) > 0) backend.copy(kernels::plan_loop(to, {&from, 1}));
}

Tensor count_write(const Tensor& destination) {
  bump_version(*destination.impl().counter, destination.provenance());
  refuse_if_inference(destination);
  return destination;
}

Tensor replace_entries(const Tensor& destination, const Tensor& source) {
  const Tensor old_values = sparse::parts_of(destination).values;
  rebind_unversioned(destination, source);
  // The new values carry on the log of the old, if its records still describe their elements.
  const Tensor& values = sparse::parts_of(destination).values;
  const WriteLog* log = old_values.storage().write_log_if_any();
  if (!values.shares_storage(old_values)) {
    values.storage().write_log() =
        log != nullptr && values.layout() == old_values.layout() ? *log : WriteLog();
  }
  log_write(destination, destination.provenance(), {});
  refuse_if_inference(destination);
  return destination;
}

}  // namespace tsh

#pragma once

// The write gate. Every mutation passes through here, so that no operation has to remember to check
// bounds, overlap and autograd, bump the version or log the write. Whatever can fail does so before
// the first store, except that a write to an inference tensor is refused afterwards, as in PyTorch.

#include <forward_list>
#include <optional>
#include <vector>

#include "runtime/core/scalar.h"
#include "runtime/gate/write.h"

namespace tsh {

// Prepares a kernel's operands so that they meet the Backend's promises, and delivers its output.
class WriteGate {
 public:
  WriteGate(const Destination& into, const Result& result, const Write& write);
  WriteGate(const Tensor& destination, const Write& write);

  bool has_elements() const { return output_.data != nullptr; }
  kernels::Backend& backend() const { return *kernel_target().storage().backend(); }
  const kernels::StridedView& output() const { return output_; }
  // These resolve a lazy conjugate or negation, and keep the strides.
  kernels::StridedView input(size_t position) const {
    return full_path_ ? kernel_view(current_input(position))
                      : view_on_host(*write_.inputs[position]);
  }
  // For a tensor that may be an input, or may have been computed from them.
  kernels::StridedView read(const Tensor& tensor) const;

  Tensor commit() {
    if (full_path_) return commit_in_full();
    if (destination_ != nullptr) log_routine_write();
    return *std::move(target_);
  }

 private:
  // For the short path, which has checked what checked_view() would.
  static kernels::StridedView view_on_host(const Tensor& tensor) {
    std::byte* start = tensor.storage().data();
    return {tensor.numel() > 0 ? start + tensor.offset() * tensor.element_size() : nullptr,
            tensor.dtype(), tensor.sizes(), tensor.strides(), tensor.rank() == 0};
  }

  void open_routine(Tensor target);
  void open_fresh(const Result& result);
  void open_existing(const Destination& into, const Result& result);
  void open_in_place(const Tensor& destination);
  // Whether the policy lets this argument be the destination itself. See MayBeOutput.
  bool may_be_output(const Tensor& input) const;
  void refuse_hazards(const Tensor& destination) const;
  // These run the checks on an existing destination: bounds, refusals and warnings of overlap.
  void admit(const Tensor& destination);
  void admit_resized(const Tensor& destination, Layout layout);
  void replace_input(size_t position, Tensor replacement);
  const Tensor& current_input(size_t position) const;
  kernels::StridedView kernel_view(const Tensor& tensor) const;
  void prepare_operands();
  const Tensor& kernel_target() const {
    return full_path_ && full_path_->host_mirror ? *full_path_->host_mirror : *target_;
  }
  // Copies a temporary target into the destination.
  void deliver();
  Tensor commit_in_full();
  void log_routine_write() const;

  // What only a write that is not routine needs.
  struct FullPath {
    std::optional<Tensor> host_mirror;  // Stands in for a target on another device, or as scratch.
    std::vector<std::optional<Tensor>> replacements;  // By input; empty if none is replaced.
    Coverage coverage;
    bool overlaps_itself;  // emplace() makes it false.
  };

  const Write& write_;
  const Tensor* destination_ = nullptr;  // Null for a fresh result.
  std::optional<Tensor> target_;         // The destination, or a temporary to deliver to it.
  kernels::StridedView output_;
  std::optional<FullPath> full_path_;
  mutable std::forward_list<Tensor> resolved_;  // What kernel_view has copied.
};

// `kernel(gate)` runs unless there is nothing to store: the result is empty, or on meta.
template <typename Kernel>
Tensor produce(const Destination& into, const Result& result, const Write& write, Kernel kernel) {
  WriteGate gate(into, result, write);
  if (gate.has_elements()) kernel(std::as_const(gate));
  return gate.commit();
}

template <typename Kernel>
Tensor write_in_place(const Tensor& destination, const Write& write, Kernel kernel) {
  WriteGate gate(destination, write);
  if (gate.has_elements()) kernel(std::as_const(gate));
  return gate.commit();
}

// The elements that `layout` picks, counting its offset from the start of `whole`.
inline kernels::StridedView part_of(const kernels::StridedView& whole, const Layout& layout) {
  std::byte* data =
      layout.empty() ? nullptr : whole.data + layout.offset * element_size(whole.dtype);
  return {data, whole.dtype, layout.sizes(), layout.strides(), false, whole.is_scratch};
}

// Whether its back end has FusedKernels for it.
bool has_fused_kernels(const Tensor& tensor);

// For kernels that the gate runs: one copy between parts of their operands.
void copy_elements(kernels::Backend& backend, const kernels::StridedView& to,
                   const kernels::StridedView& from);

// `destination[index] = value`, with the records that a write through a view of that element would
// leave, but without the view. Does nothing, and returns false, unless `index` names one element
// and the write is routine.
bool try_store_element(const Tensor& destination, IntSpan index, Scalar value);

// A write that stores nothing new, such as a copy of a tensor onto itself, bumps the version alone.
Tensor count_write(const Tensor& destination);

// Gives a sparse `destination` the entries and sizes of `source`, as one write.
Tensor replace_entries(const Tensor& destination, const Tensor& source);

// The gate's check for OutDtype::kSame.
void check_out_dtype(const Destination& into, Dtype dtype);

// The device of an operation's tensors. A zero-dimensional CPU tensor goes along with any other.
Device common_device(TensorRefs tensors);

}  // namespace tsh

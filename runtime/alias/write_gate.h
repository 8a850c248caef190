#pragma once

// The write gate. Every mutation passes through here, so that no operation has to remember to check
// bounds, overlap and autograd, bump the version or log the write. Whatever can fail does so before
// the first store.

#include <optional>
#include <vector>

#include "runtime/alias/write.h"

namespace tsh {

// Prepares a kernel's operands so that they meet the Backend's promises, and delivers its output.
class WriteGate {
 public:
  WriteGate(const Destination& into, Result&& result, const Write& write);
  WriteGate(const Tensor& destination, const Write& write);

  bool has_elements() const { return output_.data != nullptr; }
  kernels::Backend& backend() const { return *kernel_target().storage().backend(); }
  const kernels::StridedView& output() const { return output_; }
  kernels::StridedView input(size_t position) const;

  Tensor commit();

 private:
  void refuse_hazards(const Tensor& destination) const;
  void admit(const Tensor& destination);
  void admit_resized(const Tensor& destination, Layout layout);
  void replace_input(size_t position, Tensor replacement);
  const Tensor& current_input(size_t position) const;
  void prepare_operands();
  const Tensor& kernel_target() const { return host_mirror_ ? *host_mirror_ : *target_; }
  void deliver();

  const Write& write_;
  const Tensor* destination_ = nullptr;  // Null for a fresh result.
  std::optional<Tensor> target_;         // The destination, or a temporary to deliver to it.
  std::optional<Tensor> host_mirror_;    // Stands in for a target on another device, or as scratch.
  std::vector<std::optional<Tensor>> replacements_;  // By input; empty if none is replaced.
  Coverage coverage_;
  kernels::StridedView output_{};
  bool overlaps_itself_ = false;
};

// `kernel(gate)` runs unless there is nothing to store: the result is empty, or on meta.
template <typename Kernel>
Tensor produce(const Destination& into, Result result, const Write& write, Kernel kernel) {
  WriteGate gate(into, std::move(result), write);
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

// A write that stores nothing new, such as a copy of a tensor onto itself, bumps the version alone.
Tensor count_write(const Tensor& destination);

// For an operation that built its fresh result by writing to it, which the user must not see.
Tensor as_unwritten(const Tensor& fresh);

// Gives `tensor` another layout in its storage.
Tensor change_layout(const Tensor& tensor, Layout layout);

// As change_layout, but first grows the storage if the layout needs more.
Tensor change_layout_and_grow(const Tensor& tensor, Layout layout);
// The same, for the few cases in which PyTorch leaves the version alone.
void change_layout_unversioned(const Tensor& tensor, Layout layout);

// Points `tensor` at `storage`, growing it if need be. `giver` is where that came from, if known.
void rebind(const Tensor& tensor, Storage& storage, Layout layout, Dtype dtype,
            const Tensor* giver);
inline void bump_version(const Tensor& tensor) {
  VersionCounter& counter = *tensor.impl().counter;
  ++counter.version;
  counter.last_writer = {current_site, current_operation.name, tensor.impl().history,
                         current_callers};
}

// Moves the storage to a buffer of another size, under all its tensors.
void resize_storage(Storage& storage, int64_t nbytes);

// For the operations whose out= tensor may not differ from the result in dtype.
void require_out_dtype(const Destination& into, Dtype dtype);

// The device of an operation's tensors. A zero-dimensional CPU tensor goes along with any other.
Device common_device(std::span<const Tensor* const> tensors);

}  // namespace tsh

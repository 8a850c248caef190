#pragma once

#include <cstdint>
#include <optional>

#include "runtime/base/ref.h"
#include "runtime/core/provenance.h"
#include "runtime/core/signs.h"
#include "runtime/core/storage.h"
#include "runtime/geometry/layout.h"
#include "runtime/geometry/overlap.h"

namespace tsh {

// Who changed a tensor in place.
struct Writer {
  Site site;
  std::string_view operation;
  Ref<Step> through;
  Callers callers;
};

// A tensor that is made under inference_mode has no version in PyTorch. So outside that mode it can
// be neither saved for backward nor written to.
enum class Inference : uint8_t {
  kNo,
  kYes,
  kDetached,  // Such a tensor's detach() or .data, taken outside the mode. It can be written to.
};

struct VersionCounter final : ShallowRefCounted<VersionCounter> {
  int64_t version = 0;
  Inference inference = context.inference_mode ? Inference::kYes : Inference::kNo;
  Writer last_writer;
  Ref<RefCounted> window;  // For a few tensors from NumPy. See window.h.
};

// How a view was made (PyTorch's CreationMeta). Autograd refuses a write in place to all but
// kPlain.
enum class ViewKind : uint8_t { kPlain, kUnderNoGrad, kOneOfMany, kInFunction };

// A tensor has four identities, and every question about aliasing is about one of them:
//
//                    TensorImpl   storage   version counter   base
//   a view           new          shared    shared            the root of the chain
//   detach()         new          shared    shared            none
//   .data            new          shared    new               none
//   in place         the same     the same  bumped            the same
//
// It can be a ShallowRefCounted, as freeing it starts no long recursion: a base is never itself a
// view, and every other chain from one tensor to another passes through a plain RefCounted, which
// limits the depth of destructors.
struct TensorImpl final : ShallowRefCounted<TensorImpl> {
  TensorImpl(Ref<Storage> bytes, Layout&& where, Dtype type, Ref<VersionCounter> version)
      : storage(std::move(bytes)),
        layout(std::move(where)),
        dtype(type),
        counter(std::move(version)) {
    measure();
  }

  // A view of all of `parent`, whose latest step is `parent_step`.
  TensorImpl(TensorImpl& parent, Step& parent_step)
      : storage(parent.storage),
        layout(parent.layout),
        numel(parent.numel),
        bytes_needed(parent.bytes_needed),
        dtype(parent.dtype),
        signs(parent.signs),
        view_kind(parent.kind_for_new_view()),
        view_version(static_cast<uint32_t>(parent.counter->version)),
        counter(parent.counter),
        base(&parent.base_for_new_view()),
        provenance(StepKind::kView, &parent_step, storage->nbytes()) {}
  // On a new storage.
  TensorImpl(const Layout& where, Dtype type, Device device, kernels::Contents contents,
             StepKind kind, Step* source);

  TensorImpl& base_for_new_view() { return base ? *base : *this; }
  ViewKind kind_for_new_view() const {
    if (!context.grad_enabled) return ViewKind::kUnderNoGrad;
    return base ? view_kind : ViewKind::kPlain;
  }

  // Call after a change to the layout or the dtype.
  void measure() {
    const auto [count, end] = layout.measure();
    numel = count;
    bytes_needed = checked_mul(end, element_size(dtype));
  }

  Ref<Storage> storage;
  Layout layout;
  int64_t numel = 0;
  int64_t bytes_needed = 0;  // Of the storage, up to the end of the last element.
  Dtype dtype;
  Signs signs;
  ViewKind view_kind = ViewKind::kPlain;
  uint32_t view_version = 0;  // Low bits of the version at which a view's grad_fn was made.
  Ref<VersionCounter> counter;
  Ref<TensorImpl> base;
  // A deferred step describes the tensor as it finds it. So call Tensor::provenance() before
  // changing the storage, layout or dtype of a tensor that the user has seen.
  Provenance provenance;
  Ref<RefCounted> autograd;  // An autograd::State, for the few tensors that need one.
  // A sparse::Parts, for a sparse tensor. Its layout then gives only the sizes, and its storage,
  // which is that of the values, only the device.
  Ref<RefCounted> sparse;
  Ref<RefCounted> attributes;  // Python's __dict__, if it has one. Only the interpreter reads it.
};

static_assert(sizeof(TensorImpl) <= pool::kLargest);

// What an operation does about a sparse input.
enum class IfSparse : uint8_t {
  kNotImplemented,  // PyTorch has no kernel for it, and raises NotImplementedError.
  kChecked,         // PyTorch checks for it, and raises RuntimeError.
  kLeftOut,         // PyTorch takes it, and tensorsh does not.
  kAccept,
};

[[noreturn]] void refuse_sparse(IfSparse how = IfSparse::kNotImplemented);

// Refuses a layout that ends past the storage as it is now. out_of_bounds gives the message.
void check_bounds(const Layout& layout, Dtype dtype, const Storage& storage);
Diagnostic out_of_bounds(const Layout& layout, Dtype dtype, const Storage& storage);

// A counted handle. Like a pointer, a const Tensor still lets its elements be written.
class Tensor {
 public:
  explicit Tensor(Ref<TensorImpl> impl) : impl_(std::move(impl)) {}

  // A tensor with a storage of its own. `source` is what it is made from, for provenance.
  static Tensor allocate(const Layout& layout, Dtype dtype, Device device,
                         kernels::Contents contents, StepKind kind = StepKind::kNew,
                         const Tensor* source = nullptr);

  // A tensor on a storage that exists, with a version counter of its own and no base.
  static Tensor on(Storage& storage, Layout layout, Dtype dtype);

  const Layout& layout() const { return impl_->layout; }
  IntSpan sizes() const { return layout().sizes(); }
  IntSpan strides() const { return layout().strides(); }
  int rank() const { return layout().rank(); }
  int64_t size(int dim) const { return layout().size(dim); }
  int64_t stride(int dim) const { return layout().stride(dim); }
  int64_t offset() const { return layout().offset; }
  int64_t numel() const { return impl_->numel; }
  Dtype dtype() const { return impl_->dtype; }
  Signs signs() const { return impl_->signs; }
  int64_t element_size() const { return tsh::element_size(dtype()); }
  int64_t nbytes() const { return checked_mul(numel(), element_size()); }
  Device device() const { return storage().device(); }
  Storage& storage() const { return *impl_->storage; }
  int64_t version() const { return impl_->counter->version; }
  bool is_inference() const { return impl_->counter->inference != Inference::kNo; }
  std::optional<Tensor> base() const;
  Step& provenance() const { return impl_->provenance.step_of(*this); }
  Footprint footprint() const { return layout().footprint(element_size()); }

  bool is_null() const { return !impl_; }  // Only if moved from, or inside an Operand.
  bool is_sparse() const { return static_cast<bool>(impl_->sparse); }
  bool is(const Tensor& other) const { return impl_ == other.impl_; }
  bool shares_storage(const Tensor& other) const { return impl_->storage == other.impl_->storage; }
  // Whether both see the same bytes as the same elements.
  bool coincides_with(const Tensor& other) const {
    return is(other) || (shares_storage(other) && dtype() == other.dtype() &&
                         layout() == other.layout() && signs() == other.signs());
  }

  // As data_ptr() shows it: 0 for an empty tensor.
  uint64_t shown_address() const;

  // Invariant: every element that a kernel can address lies inside its storage.
  //
  // Checking when a view is made is not enough. Any alias can later move or shrink the buffer, and
  // other views are not told. So a tensor keeps an offset, never a pointer, and kernels get their
  // pointers only here. To write through the result, go through the write gate. It is blind to
  // signs().
  kernels::StridedView checked_view() const {
    if (is_sparse()) refuse_sparse();
    require_in_bounds();
    std::byte* data = storage().data();
    const bool has_data = data != nullptr && numel() > 0;
    return {has_data ? data + offset() * element_size() : nullptr, dtype(), sizes(), strides()};
  }
  bool fits_storage() const { return impl_->bytes_needed <= storage().nbytes(); }
  void require_in_bounds() const {
    if (!fits_storage()) check_bounds(layout(), dtype(), storage());
  }

  TensorImpl& impl() const { return *impl_; }
  [[nodiscard]] TensorImpl* leak() && { return impl_.leak(); }

 private:
  Ref<TensorImpl> impl_;
};

// Call before using a tensor's strides or offset, which mean nothing if it is sparse.
inline void require_strided(const Tensor& tensor, IfSparse how = IfSparse::kNotImplemented) {
  if (tensor.is_sparse()) refuse_sparse(how);
}

// `what` completes "a tensor that was made under inference_mode cannot".
[[noreturn]] void refuse_inference_tensor(const Tensor& tensor, std::string_view what);

// A change of layout that only reorders the elements leaves their count and extent as they were.
enum class Remeasure : uint8_t { kNo, kYes };

// The view constructor. The view's layout starts as a copy of that of `of`, and `change` edits it
// in place.
template <Remeasure Extent = Remeasure::kYes, typename Change>
Tensor make_view_by(const Tensor& of, Change change) {
  require_strided(of);
  Tensor view(make_ref<TensorImpl>(of.impl(), of.provenance()));
  change(view.impl().layout);
  if (Extent == Remeasure::kYes) view.impl().measure();
  view.require_in_bounds();
  if (view.impl().provenance.needs_recording()) record_step(view, StepKind::kView, &of);
  return view;
}
Tensor make_view(const Tensor& of, const Layout& layout);
// A view that reads the same bytes in another way.
Tensor make_view(const Tensor& of, const Layout& layout, Dtype dtype, Signs signs);
// What PyTorch calls a view of a sparse tensor has parts of its own, which `contents` gives.
Tensor make_view(const Tensor& of, Tensor contents);

enum class Counter : uint8_t { kShared, kOwn };

// Another tensor on the same storage that is no view: detach(), .data and view(dtype).
Tensor shallow_copy(const Tensor& of, Counter counter);
// With another dtype, it sees the bytes as they are, whatever the signs.
Tensor shallow_copy(const Tensor& of, Counter counter, Layout layout, Dtype dtype);

}  // namespace tsh

#include "runtime/ops/resize.h"

#include "runtime/base/error.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/gate/op_scope.h"
#include "runtime/gate/relayout.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/ops/complex_views.h"

namespace tsh {
namespace {

constexpr OpInfo kSet = for_any_dtype({"set_"});

Tensor set(const Tensor& tensor, Storage& storage, Layout layout, const Tensor* source) {
  if (storage.device() != tensor.device()) {
    throw RuntimeError(
        "set_ cannot point a tensor on {} at a storage on {}\nhelp: use .to(device) first",
        name_of(tensor.device()), name_of(storage.device()));
  }
  OpScope op(kSet, {&tensor, source}, Destination::in_place(tensor));
  return op.finish(rebind(tensor, storage, std::move(layout), source));
}

void refuse_resize_under_autograd(const Tensor& tensor) {
  if (autograd::requires_grad(tensor)) {
    throw RuntimeError(
        "a tensor that requires grad cannot be resized\nhelp: use reshape, or resize its "
        ".detach()");
  }
}

// PyTorch can also give a sparse tensor other sizes this way, which is left out.
Tensor resize_as_sparse(const Tensor& tensor, const Tensor& model) {
  refuse_resize_under_autograd(tensor);
  if (!same(tensor.sizes(), model.sizes()) ||
      sparse::parts_of(tensor).sparse_dim() != sparse::parts_of(model).sparse_dim())
    refuse_sparse(IfSparse::kLeftOut);
  return tensor;
}

}  // namespace

Tensor resize(const Tensor& tensor, IntSpan sizes, std::optional<MemoryFormat> format) {
  refuse_resize_under_autograd(tensor);
  require_strided(tensor);
  if (!same(tensor.sizes(), sizes)) {
    const MemoryFormat wanted = format.value_or(MemoryFormat::kContiguous);
    return change_layout_and_grow(tensor, {formatted_layout(sizes, wanted), tensor.offset()});
  }
  // With the same sizes, strides change only on request, and the version never does.
  Layout layout =
      format ? Layout(formatted_layout(sizes, *format), tensor.offset()) : tensor.layout();
  if (layout == tensor.layout()) return unchanged(tensor, NoOp::kSameSizes);
  change_layout_unversioned(tensor, std::move(layout));
  return tensor;
}

Tensor resize_as(const Tensor& tensor, const Tensor& model, std::optional<MemoryFormat> format) {
  if (tensor.is_sparse() && model.is_sparse() && !format) return resize_as_sparse(tensor, model);
  if (format == MemoryFormat::kPreserve) format = suggested_format(model.layout());
  return resize(tensor, model.sizes(), format);
}

Tensor set_empty(const Tensor& tensor) {
  return set_to_storage(tensor, *make_ref<Storage>(0, tensor.device(), kernels::Contents::kZeros));
}

Tensor set_to(const Tensor& tensor, const Tensor& source) {
  if (source.dtype() != tensor.dtype()) {
    throw RuntimeError(
        "set_ cannot point a tensor of {} at one of {}\nx.data = y also takes the "
        "dtype",
        name_of(tensor.dtype()), name_of(source.dtype()));
  }
  // The tensor keeps its own signs, so a source with others must be copied.
  const Tensor stored = resolve_signs(flip_signs(source, tensor.signs()));
  return set(tensor, stored.storage(), stored.layout(), &stored);
}

Tensor set_to_storage(const Tensor& tensor, Storage& storage) {
  return set_to_part(tensor, storage, 0, DimVector{storage.nbytes() / tensor.element_size()}, {});
}

Tensor set_to_part(const Tensor& tensor, Storage& storage, int64_t offset, IntSpan sizes,
                   IntSpan strides) {
  // As in resize_, the same sizes keep their strides. If nothing changes, the storage does not
  // grow.
  const bool same_sizes = !tensor.is_sparse() && same(tensor.sizes(), sizes);
  const Layout implied = same_sizes ? tensor.layout() : contiguous_layout(sizes);
  Layout layout = explicit_layout(sizes, strides.empty() ? implied.strides() : strides, offset);
  if (same_sizes && same(layout.strides(), tensor.strides()))
    check_bounds(layout, tensor.dtype(), storage);
  return set(tensor, storage, std::move(layout), nullptr);
}

Tensor set_to_part_of(const Tensor& tensor, const Tensor& source, int64_t offset, IntSpan sizes,
                      IntSpan strides) {
  require_strided(source);
  if (!is_contiguous(source.layout())) {
    throw RuntimeError(
        "set_ with an offset needs a contiguous source, but its strides are {}\nhelp: pass "
        "source.untyped_storage() instead",
        tuple_text(source.strides()));
  }
  return set_to_part(tensor, source.storage(), checked_add(source.offset(), offset), sizes,
                     strides);
}

void set_data(const Tensor& tensor, const Tensor& source) {
  if ((tensor.device() == Device::kMeta) != (source.device() == Device::kMeta)) {
    throw RuntimeError(
        "a tensor on {} cannot take its data from one on {}\nhelp: rebind the name instead",
        name_of(tensor.device()), name_of(source.device()));
  }
  if (autograd::requires_grad(tensor) && !is_inexact(source.dtype())) {
    throw RuntimeError(
        "a tensor that requires grad cannot take data of {}\nhelp: convert with .float()",
        name_of(source.dtype()));
  }
  if (tensor.is_sparse() != source.is_sparse()) {
    throw RuntimeError(
        "a sparse tensor and a dense one cannot take each other's data\nhelp: rebind the name "
        "instead");
  }
  if (tensor.is_sparse()) return rebind_unversioned(tensor, source);
  check_bounds(source.layout(), source.dtype(), source.storage());
  // As in PyTorch, the tensor can no longer be saved for backward, though it keeps its version.
  // Its earlier aliases can, so it leaves the counter to them.
  if (source.is_inference() && !tensor.is_inference()) {
    const int64_t version = tensor.version();
    const Ref<VersionCounter>& own = tensor.impl().counter = make_ref<VersionCounter>();
    own->version = version;
    own->inference = Inference::kDetached;
  }
  // `x.data -= y` ends by giving x what it has already.
  if (is_set_to(tensor, source) && tensor.dtype() == source.dtype()) return;
  rebind_unversioned(tensor, source);
  autograd::note_rebinding(tensor);
}

bool is_set_to(const Tensor& a, const Tensor& b) {
  require_strided(a);
  require_strided(b);
  return a.shares_storage(b) && a.layout() == b.layout() && a.signs() == b.signs();
}

}  // namespace tsh

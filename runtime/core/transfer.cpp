#include "runtime/core/transfer.h"

#include "kernels/common/backend.h"
#include "kernels/common/functors.h"
#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"

namespace tsh {

using kernels::Contents;

namespace {

// Copies the whole stretch that two tensors of equal strides span, and changes signs on the way.
void copy_stretch(const Tensor& to, const Tensor& from, Signs signs) {
  const int64_t count = from.layout().end_offset() - from.offset();
  const int64_t step = 1;
  const auto stretch = [&](const Tensor& tensor) -> kernels::StridedView {
    return {tensor.checked_view().data, tensor.dtype(), {&count, 1}, {&step, 1}};
  };
  const kernels::StridedView source = stretch(from);
  if (source.data == nullptr) return;
  const kernels::LoopPlan whole = kernels::plan_loop(stretch(to), {&source, 1});
  kernels::Backend& backend = *from.storage().backend();
  const auto copy_part = [&](Part part, bool negates) {
    if (!negates) return backend.copy(plan_for_part(whole, part));
    backend.pointwise(kernels::Functors::kIndexOf<kernels::Negate>, real_dtype(from.dtype()),
                      plan_for_part(whole, part));
  };
  copy_part(Part::kReal, signs.negated);
  if (is_complex(from.dtype())) copy_part(Part::kImaginary, signs.negated != signs.conjugated);
}

}  // namespace

Tensor snapshot(const Tensor& tensor) {
  const Layout distinct = without_repeats(tensor.layout());
  const Tensor copy = Tensor::allocate(layout_like(distinct), tensor.dtype(), tensor.device(),
                                       Contents::kAnything, StepKind::kCopy, &tensor);
  copy.impl().signs = tensor.signs();
  kernels::StridedView source = tensor.checked_view();
  source.sizes = distinct.sizes();
  if (source.data != nullptr) {
    tensor.storage().backend()->copy(kernels::plan_loop(copy.checked_view(), {&source, 1}));
  }
  return shallow_copy(copy, Counter::kShared, broadcast_layout(copy.layout(), tensor.sizes()),
                      copy.dtype());
}

Tensor mirror(const Tensor& tensor, Device device) {
  const std::byte* source = tensor.checked_view().data;
  Tensor copy = Tensor::allocate({tensor.layout(), 0}, tensor.dtype(), device, Contents::kAnything,
                                 StepKind::kCopy, &tensor);
  copy.impl().signs = tensor.signs();
  const Storage& storage = copy.storage();
  if (storage.data() == nullptr) return copy;
  if (device == Device::kCpu) {
    tensor.storage().backend()->download(storage.data(), source, storage.nbytes());
  } else {
    storage.backend()->upload(storage.data(), source, storage.nbytes());
  }
  return copy;
}

void write_back(const Tensor& host_mirror, const Tensor& tensor) {
  const Storage& host = host_mirror.storage();
  tensor.storage().backend()->upload(tensor.checked_view().data, host.data(), host.nbytes());
}

Tensor resolved_mirror(const Tensor& tensor) {
  Tensor copy = Tensor::allocate({tensor.layout(), 0}, tensor.dtype(), tensor.device(),
                                 Contents::kAnything, StepKind::kCopy, &tensor);
  copy_stretch(copy, tensor, tensor.signs());
  return copy;
}

void write_back_resolved(const Tensor& resolved, const Tensor& tensor) {
  copy_stretch(tensor, resolved, tensor.signs());
}

Scalar with_signs(Scalar stored, Signs signs) {
  if (signs.conjugated) stored = stored.conjugate();
  if (!signs.negated) return stored;
  const double real = -stored.real().to_double();
  return stored.is_complex() ? Scalar::complex(real, -stored.imaginary()) : real;
}

void require_values(const Tensor& tensor) {
  if (tensor.device() != Device::kMeta) return;
  throw NotImplementedError(
      "a meta tensor has a layout but no values to read\nhelp: make the tensor on the cpu, or use "
      "empty_like(x, device=\"cpu\") for one of the same layout");
}

Tensor on_device(const Tensor& tensor, Device device) {
  require_strided(tensor);
  tensor.require_in_bounds();
  if (tensor.device() == device) return tensor;
  require_values(tensor);
  const bool compact = is_non_overlapping_and_dense(tensor.layout()) || device == Device::kMeta;
  return mirror(compact ? tensor : snapshot(tensor), device);
}

size_t checksum(const Tensor& tensor) {
  Tensor host = on_host(tensor);
  if (!is_contiguous(host.layout())) {
    const kernels::StridedView source = host.checked_view();
    Tensor packed = Tensor::allocate(contiguous_layout(host.sizes()), host.dtype(), Device::kCpu,
                                     Contents::kAnything);
    host.storage().backend()->copy(kernels::plan_loop(packed.checked_view(), {&source, 1}));
    host = std::move(packed);
  }
  const std::hash<std::string_view> hash;
  const auto* bytes = reinterpret_cast<const char*>(host.checked_view().data);
  return hash({bytes, static_cast<size_t>(host.nbytes())}) ^
         hash(fmt::format("{}{}", name_of(host.dtype()), tuple_text(host.sizes())));
}

}  // namespace tsh

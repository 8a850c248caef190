#include "runtime/core/transfer.h"

#include "kernels/common/backend.h"
#include "runtime/core/error.h"
#include "runtime/sparse/coo.h"

namespace tsh {

using kernels::Contents;

Tensor snapshot(const Tensor& tensor) {
  const Layout distinct = without_repeats(tensor.layout());
  const Tensor copy = Tensor::allocate(layout_like(distinct), tensor.dtype(), tensor.device(),
                                       Contents::kAnything, StepKind::kCopy, &tensor);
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

void require_values(const Tensor& tensor) {
  if (tensor.device() != Device::kMeta) return;
  throw NotImplementedError(
      "a meta tensor has a layout but no values to read\nhelp: make the tensor on the cpu, or use "
      "empty_like(x, device=\"cpu\") for one of the same layout");
}

Tensor on_device(const Tensor& tensor, Device device) {
  require_dense(tensor);
  tensor.require_in_bounds();
  if (tensor.device() == device) return tensor;
  require_values(tensor);
  const bool compact = is_dense(tensor.layout()) || device == Device::kMeta;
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

Scalar item(const Tensor& tensor) {
  if (tensor.numel() != 1) {
    throw RuntimeError(
        "a tensor of sizes {} has {} elements, so it is not one number\nhelp: index or reduce it "
        "first, or use tolist()",
        tuple_text(tensor.sizes()), tensor.numel());
  }
  if (tensor.device() == Device::kMeta) {
    throw RuntimeError("a meta tensor has a layout but no value\nhelp: make the tensor on the cpu");
  }
  if (tensor.is_sparse()) return item(sparse::to_dense(shallow_copy(tensor, Counter::kShared)));
  return element_at(on_host(tensor), DimVector(tensor.rank(), 0));
}

}  // namespace tsh

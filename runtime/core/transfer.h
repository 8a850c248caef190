#pragma once

// Reading tensors from the host, and moving their bytes between devices. Nothing here counts as a
// write: each function only fills memory that it made, or that the write gate lent it.

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// A private copy on the same device. An expanded dimension stays expanded, and so takes no memory.
Tensor snapshot(const Tensor& tensor);

// A copy on another device of the stretch of storage that `tensor` spans, with the same strides.
Tensor mirror(const Tensor& tensor, Device device);
// Sends a host mirror back over the stretch that it was made of.
void write_back(const Tensor& host_mirror, const Tensor& tensor);

// A copy of the stretch of storage that `tensor` spans, with the same strides, that holds the signs
// which `tensor` shows; and the way back.
Tensor resolved_mirror(const Tensor& tensor);
void write_back_resolved(const Tensor& resolved, const Tensor& tensor);

// Refuses a meta tensor.
void require_values(const Tensor& tensor);

// `tensor` itself if it is there already, else a compact copy. Refuses to read a meta tensor.
Tensor on_device(const Tensor& tensor, Device device);
inline Tensor on_host(const Tensor& tensor) { return on_device(tensor, Device::kCpu); }

Scalar with_signs(Scalar stored, Signs signs);

// `host` came from on_host, which checked its bounds.
inline Scalar element_at(const Tensor& host, IntSpan index) {
  const int64_t byte = host.layout().offset_of(index) * host.element_size();
  const Scalar stored = Scalar::load(host.storage().data() + byte, host.dtype());
  return host.signs().any() ? with_signs(stored, host.signs()) : stored;
}

// A hash of the dtype, the sizes and the elements' stored bits, whatever the strides and the
// device. It ignores signs().
size_t checksum(const Tensor& tensor);

}  // namespace tsh

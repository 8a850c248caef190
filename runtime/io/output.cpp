#include "runtime/io/output.h"

#include "kernels/common/interrupt.h"
#include "runtime/core/transfer.h"

namespace tsh::io {

void DataWriter::write(const Tensor& dense) {
  if (dense.signs().any()) return write(resolved_mirror(dense));
  dense.require_in_bounds();
  const int64_t first = dense.offset() * dense.element_size();
  for (int64_t at = 0; at < dense.nbytes(); at += kPieceBytes) {
    kernels::throw_if_interrupted();
    const int64_t count = std::min(kPieceBytes, dense.nbytes() - at);
    const Layout piece = {contiguous_layout({&count, 1}), first + at};
    const Tensor host = on_host(shallow_copy(dense, Counter::kShared, piece, Dtype::kUInt8));
    sink_({reinterpret_cast<const char*>(host.checked_view().data), static_cast<size_t>(count)});
    progress_.advance(count);
  }
}

bool has_countable_sizes(const Tensor& tensor, int64_t factor) {
  for (const int64_t size : tensor.sizes()) {
    if (size > 0 && __builtin_mul_overflow(factor, size, &factor)) return false;
  }
  return true;
}

}  // namespace tsh::io

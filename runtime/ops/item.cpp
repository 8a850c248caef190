#include "runtime/ops/item.h"

#include "runtime/core/transfer.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh {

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

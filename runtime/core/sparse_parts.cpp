#include "runtime/core/sparse_parts.h"

namespace tsh::sparse {
namespace {

Tensor counted(const Tensor& part, const Tensor& owner) {
  Tensor alias(make_ref<TensorImpl>(part.impl().storage, Layout(part.layout()), part.dtype(),
                                    owner.impl().counter));
  alias.impl().provenance.set(Ref(&part.provenance()));
  return alias;
}

}  // namespace

const Parts& parts_of(const Tensor& tensor, const ErrorClass& error) {
  if (tensor.is_sparse()) return static_cast<const Parts&>(*tensor.impl().sparse);
  throw Error(error, fmt::format("{} needs a sparse tensor\nhelp: convert with .to_sparse()",
                                 context.operation.name));
}

Tensor from_parts(const Tensor& indices, const Tensor& values, IntSpan sizes, bool coalesced) {
  Layout layout(sizes.size());
  std::ranges::copy(sizes, layout.sizes().begin());
  auto parts = make_ref<Parts>(shallow_copy(indices, Counter::kShared),
                               shallow_copy(values, Counter::kShared), coalesced);
  Tensor tensor(make_ref<TensorImpl>(values.impl().storage, std::move(layout), values.dtype(),
                                     make_ref<VersionCounter>()));
  tensor.impl().provenance.set(Ref(&parts->values.provenance()));
  tensor.impl().sparse = std::move(parts);
  return tensor;
}

Tensor counted_indices(const Tensor& tensor) { return counted(parts_of(tensor).indices, tensor); }
Tensor counted_values(const Tensor& tensor) { return counted(parts_of(tensor).values, tensor); }

}  // namespace tsh::sparse

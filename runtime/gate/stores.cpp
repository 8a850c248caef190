#include "runtime/gate/stores.h"

#include <algorithm>

#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"

namespace tsh {
namespace {

const Layout& loop_layout(const Tensor& destination, const Stores& stores) {
  return stores.selection != nullptr ? stores.selection->strided : destination.layout();
}

Tensor broadcast_on_host(const Tensor& tensor, IntSpan sizes) {
  const Tensor host = on_host(tensor);
  return shallow_copy(host, Counter::kOwn, broadcast_layout(host.layout(), sizes), host.dtype());
}

}  // namespace

bool StoreWalk::possible(const Tensor& destination, const Stores& stores, int64_t limit) {
  const bool needs_data = stores.mask != nullptr || stores.selection != nullptr;
  if (needs_data && destination.device() == Device::kMeta) return false;
  return element_count(loop_layout(destination, stores).sizes()) <= limit;
}

StoreWalk::StoreWalk(const Tensor& destination, const Stores& stores)
    : layout_(loop_layout(destination, stores)), triangle_(stores.triangle) {
  if (stores.mask != nullptr) mask_ = broadcast_on_host(*stores.mask, sizes());
  if (stores.selection != nullptr) offsets_ = broadcast_on_host(stores.selection->offsets, sizes());
}

bool StoreWalk::stores_at(IntSpan index) const {
  if (triangle_ != nullptr) return triangle_->contains(index[index.size() - 2], index.back());
  return !mask_ || element_at(*mask_, index).to_int() != 0;
}

int64_t StoreWalk::offset_at(IntSpan index) const {
  return layout_.offset_of(index) + (offsets_ ? element_at(*offsets_, index).to_int() : 0);
}

Coverage coverage_of(const Tensor& destination, const Stores& stores, int64_t limit) {
  if (stores.everywhere()) return {};
  if (stores.triangle != nullptr) return {Coverage::Kind::kTriangle, *stores.triangle};
  if (!StoreWalk::possible(destination, stores, limit)) return {Coverage::Kind::kUnknown};

  const StoreWalk walk(destination, stores);
  Coverage coverage = {Coverage::Kind::kListed};
  walk_indices(walk.sizes(), [&](IntSpan index) {
    if (walk.stores_at(index)) coverage.offsets.push_back(walk.offset_at(index));
    return true;
  });
  std::ranges::sort(coverage.offsets);
  return coverage;
}

}  // namespace tsh

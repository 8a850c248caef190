#include "runtime/gate/collisions.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/common/interrupt.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"

namespace tsh {
namespace {

constexpr int64_t kUnvisited = -1;

// One store of a write, and its place in the loop.
struct Store {
  int64_t offset;
  int64_t position;
};

// Lists the stores that can change an element, then looks for a read of one from another index.
// The cost follows the size of the write, not that of the storage.
Collision walk_for_overwritten_read(const Tensor& destination, const Tensor& input,
                                    const Write& write) {
  const StoreWalk walk(destination, write.stores);
  const Layout read = broadcast_layout(input.layout(), walk.sizes());
  const bool plain_copy = write.effect == Effect::kCopy && input.dtype() == destination.dtype();

  std::vector<Store> stores;
  int64_t position = 0;
  walk_indices(walk.sizes(), [&](IntSpan index) {
    kernels::throw_if_interrupted();
    const int64_t offset = walk.offset_at(index);
    if (walk.stores_at(index) && !(plain_copy && read.offset_of(index) == offset)) {
      stores.push_back({offset, position});
    }
    ++position;
    return true;
  });
  std::ranges::sort(stores, {},
                    [](Store store) { return std::pair(store.offset, store.position); });

  Collision found;
  position = 0;
  walk_indices(walk.sizes(), [&](IntSpan index) {
    kernels::throw_if_interrupted();
    const int64_t byte = read.offset_of(index) * input.element_size();
    const int64_t first = byte / destination.element_size();
    const int64_t last = (byte + input.element_size() - 1) / destination.element_size();
    auto store = std::ranges::lower_bound(stores, first, {}, &Store::offset);
    if (store != stores.end() && store->position == position) ++store;
    ++position;
    if (store == stores.end() || store->offset > last) return true;
    found = {Answer::kYes, index_at(store->position, walk.sizes()), index, store->offset};
    return false;
  });
  return found;
}

// Whether indices that share an element of `stored` also share one of `read`, on strides alone.
bool has_same_strides(const Layout& read, const Layout& stored) {
  for (int d = 0; d < read.rank(); ++d) {
    if (read.size(d) > 1 && read.stride(d) != stored.stride(d)) return false;
  }
  return true;
}

// Whether each index reads the element that it stores to. Unlike coincides_with, this ignores the
// strides of dimensions of size 1.
bool reads_own_element(const Tensor& destination, const Tensor& input) {
  return input.shares_storage(destination) && input.dtype() == destination.dtype() &&
         input.offset() == destination.offset() &&
         has_same_strides(broadcast_layout(input.layout(), destination.sizes()),
                          destination.layout());
}

// Whether `read` is `stored` with some dimensions held at one index, as in a[:] = a[0]. Then, if
// one shared element is only copied onto itself, so is every other, and the overlap is harmless.
bool pins_dimensions_of(const Layout& read, const Layout& stored) {
  for (int d = 0; d < read.rank(); ++d) {
    if (read.size(d) > 1 && read.stride(d) != 0 && read.stride(d) != stored.stride(d)) return false;
  }
  return true;
}

// Two colliding indices still collide if both move by the same amount. tril_ and triu_ give them
// different values only if the triangle's edge runs between them, so this moves the pair as near to
// that edge as it can go.
void slide_to_edge(Collision& collision, const Layout& layout, const ZeroedTriangle& triangle) {
  const int rows = layout.rank() - 2;
  const int columns = rows + 1;
  const auto gap = [&](int d) { return collision.second[d] - collision.first[d]; };
  const auto least = [&](int d) { return std::max<int64_t>(-gap(d), 0); };
  const auto most = [&](int d) { return layout.size(d) - 1 - std::max<int64_t>(gap(d), 0); };
  const auto move_to = [&](int d, int64_t position) {
    collision.second[d] = position + gap(d);
    collision.first[d] = position;
  };
  // The edge runs between this diagonal and the next.
  const int64_t edge = std::clamp(triangle.diagonal, -layout.size(rows), layout.size(columns)) -
                       (triangle.kept == kernels::Triangle::kLower ? 0 : 1);
  const int64_t diagonal = std::clamp(edge - std::min<int64_t>(gap(columns) - gap(rows), 0),
                                      least(columns) - most(rows), most(columns) - least(rows));
  const int64_t row = std::max(least(rows), least(columns) - diagonal);
  move_to(rows, row);
  move_to(columns, row + diagonal);
  collision.offset = layout.offset_of(collision.first);
}

bool sets_all_or_nothing(const ZeroedTriangle& triangle, IntSpan sizes) {
  return triangle.contains(0, sizes.back() - 1) ==
         triangle.contains(sizes[sizes.size() - 2] - 1, 0);
}

// An input, as each index of the destination reads it.
class Read {
 public:
  Read(const Tensor& input, IntSpan sizes)
      : input_(input), layout_(broadcast_layout(input.layout(), sizes)) {}

  const Layout& layout() const { return layout_; }

  // Whether both indices read one element, or two with the same bits.
  bool is_same_at(IntSpan a, IntSpan b) const {
    if (layout_.offset_of(a) == layout_.offset_of(b)) return true;
    if (input_.device() == Device::kMeta) return false;
    if (!host_) host_ = on_host(input_);
    const int64_t width = host_->element_size();
    const auto bytes_at = [&](IntSpan index) {
      return host_->storage().data() +
             host_->layout().offset_of(before_broadcast(index, host_->sizes())) * width;
    };
    return std::memcmp(bytes_at(a), bytes_at(b), width) == 0;
  }

 private:
  Tensor input_;
  Layout layout_;
  mutable std::optional<Tensor> host_;
};

const ZeroedTriangle* triangle_of(const Write& write) {
  return write.stores.triangle != nullptr ? write.stores.triangle : write.zeroes;
}

// Tells whether two indices of a destination that share an element get the same value.
class Agreement {
 public:
  Agreement(const Tensor& destination, const Write& write) : triangle_(triangle_of(write)) {
    if (triangle_ != nullptr && sets_all_or_nothing(*triangle_, destination.sizes())) {
      if (std::exchange(triangle_, nullptr)->contains(0, 0)) return;
    }
    const Tensor* selector =
        write.stores.mask != nullptr ? write.stores.mask : write.stores.origins;
    if (selector != nullptr) {
      reads_.emplace_back(*selector, destination.sizes());
      return;
    }
    never_holds_ = write.effect == Effect::kRandom || write.effect == Effect::kMixing;
    for (const Tensor* input : write.inputs) {
      if (never_holds_) break;
      // PyTorch updates the shared element once for each index.
      never_holds_ = write.effect == Effect::kPointwise && reads_own_element(destination, *input);
      Read read(*input, destination.sizes());
      if (!has_same_strides(read.layout(), destination.layout())) reads_.push_back(std::move(read));
    }
  }

  bool never_holds() const { return never_holds_; }
  const ZeroedTriangle* triangle() const { return triangle_; }

  bool varies_along(int dim, int rank) const {
    return (triangle_ != nullptr && dim >= rank - 2) ||
           std::ranges::any_of(reads_,
                               [&](const Read& read) { return read.layout().stride(dim) != 0; });
  }

  bool holds(IntSpan a, IntSpan b) const {
    if (is_zeroed(a) || is_zeroed(b)) return is_zeroed(a) && is_zeroed(b);
    return !never_holds_ &&
           std::ranges::all_of(reads_, [&](const Read& read) { return read.is_same_at(a, b); });
  }

 private:
  bool is_zeroed(IntSpan index) const {
    return triangle_ != nullptr && triangle_->contains(index[index.size() - 2], index.back());
  }

  const ZeroedTriangle* triangle_;
  std::vector<Read> reads_;
  bool never_holds_ = false;
};

}  // namespace

Collision collision_of(const Overlap& overlap, const Layout& first) {
  if (overlap.answer != Answer::kYes) return {overlap.answer};
  return {Answer::kYes, IntSpan(overlap.first), IntSpan(overlap.second),
          first.offset_of(overlap.first)};
}

Collision find_overwritten_read(const Tensor& destination, const Tensor& input,
                                const Write& write) {
  const Layout& stored = destination.layout();
  if (write.effect == Effect::kMixing) {
    return collision_of(find_overlap(destination.footprint(), input.footprint()), stored);
  }
  // On meta a mask or an index has no values, so it picks nothing that could be read.
  if (destination.device() == Device::kMeta &&
      (write.stores.mask != nullptr || write.stores.selection != nullptr))
    return {};
  Collision found = {Answer::kUndecided};
  if (write.stores.selection == nullptr) {
    // Each index reads only the element that it writes. If indices share elements,
    // find_colliding_stores reports that.
    if (reads_own_element(destination, input)) return {};
    const Layout read = broadcast_layout(input.layout(), destination.sizes());
    const Footprint footprint = read.footprint(input.element_size());
    found = collision_of(find_overlap_across_indices(destination.footprint(), footprint), stored);
    if (found.answer == Answer::kNo) return found;
    if (found.answer == Answer::kYes && write.stores.everywhere()) {
      const bool rewrites_itself = write.effect == Effect::kCopy &&
                                   input.dtype() == destination.dtype() &&
                                   read.offset_of(found.first) == found.offset;
      if (!rewrites_itself) return found;
      const bool distinct = find_self_overlap(destination.footprint()).answer == Answer::kNo;
      if (distinct && pins_dimensions_of(read, stored)) return {};
    }
  }
  if (!StoreWalk::possible(destination, write.stores)) return {Answer::kUndecided};
  return walk_for_overwritten_read(destination, input, write);
}

Collision find_colliding_stores(const Tensor& destination, const Write& write) {
  // On meta an index has no values. A mask has none either, but its strides can tell.
  if (destination.device() == Device::kMeta && write.stores.selection != nullptr) return {};
  if (write.stores.selection != nullptr && write.stores.origins == nullptr) {
    return {Answer::kUndecided};  // The destination is too large to have its origins listed.
  }
  const Agreement agreement(destination, write);
  const ZeroedTriangle* triangle = agreement.triangle();
  Layout layout = destination.layout();
  bool varies = agreement.never_holds();
  for (int d = 0; d < layout.rank(); ++d) {
    const bool matters = agreement.never_holds() || agreement.varies_along(d, layout.rank());
    if (layout.stride(d) == 0 && !matters) layout.sizes()[d] = 1;
    varies |= matters;
  }
  if (!varies) return {};

  Collision found = collision_of(find_self_overlap(layout.footprint()), layout);
  if (found.answer == Answer::kNo) return found;
  if (found.answer == Answer::kYes) {
    if (triangle != nullptr) slide_to_edge(found, layout, *triangle);
    if (!agreement.holds(found.first, found.second)) return found;
  }
  if (layout.end_offset() - layout.offset > 2 * StoreWalk::kLimit) return {Answer::kUndecided};

  found = {};
  std::vector<int32_t> first_visitors(layout.end_offset() - layout.offset, kUnvisited);
  int32_t position = 0;
  walk_indices(layout.sizes(), [&](IntSpan index) {
    kernels::throw_if_interrupted();
    const int64_t offset = layout.offset_of(index);
    int32_t& visitor = first_visitors[offset - layout.offset];
    if (visitor == kUnvisited) {
      visitor = position;
    } else if (const DimVector earlier = index_at(visitor, layout.sizes());
               !agreement.holds(earlier, index)) {
      found = {Answer::kYes, earlier, index, offset};
    }
    if (++position > StoreWalk::kLimit) found = {Answer::kUndecided};
    return found.answer == Answer::kNo;
  });
  return found;
}

}  // namespace tsh

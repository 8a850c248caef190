#pragma once

#include <cstdint>

#include "runtime/core/tensor.h"
#include "runtime/core/write_log.h"

namespace tsh {

// Elements of a tensor that index tensors pick: element i lies `strided.offset_of(i)` plus
// `offsets[i]` elements into the storage.
struct Selection {
  Layout strided;  // Has stride 0 along the dimensions that the indices span.
  Tensor offsets;  // int64, on the device of the indices; broadcasts to strided.sizes().
};

// Which elements of its destination a kernel stores to: all of them, unless one member is set.
struct Stores {
  const ZeroedTriangle* triangle = nullptr;
  const Tensor* mask = nullptr;  // Broadcasts to the destination.
  const Selection* selection = nullptr;
  // With a selection, if the destination may overlap itself: for each of its elements, a number
  // that is the same for two elements only if they must end up equal.
  const Tensor* origins = nullptr;
  // With a selection, what PyTorch still reads while it writes: index tensors that broadcast to the
  // selection, or a mask that broadcasts to the destination.
  std::span<const Tensor> indices;

  bool everywhere() const { return triangle == nullptr && mask == nullptr && selection == nullptr; }
};

// Follows a write on the host, one index of its loop at a time.
class StoreWalk {
 public:
  // Past this many indices, a walk would cost more than the answer is worth.
  static constexpr int64_t kLimit = int64_t{1} << 26;

  // False if the walk would pass `limit`, or needs data that meta tensors lack.
  static bool possible(const Tensor& destination, const Stores& stores, int64_t limit = kLimit);

  StoreWalk(const Tensor& destination, const Stores& stores);

  IntSpan sizes() const { return layout_.sizes(); }
  bool stores_at(IntSpan index) const;
  int64_t offset_at(IntSpan index) const;

 private:
  Layout layout_;
  const ZeroedTriangle* triangle_;
  std::optional<Tensor> mask_;
  std::optional<Tensor> offsets_;
};

// Lists the offsets of a masked or indexed write whose loop has at most `limit` indices.
Coverage coverage_of(const Tensor& destination, const Stores& stores, int64_t limit);

}  // namespace tsh

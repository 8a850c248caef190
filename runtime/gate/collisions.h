#pragma once

// Finding two indices of a write whose order in the loop would change its result.

#include "runtime/gate/write.h"

namespace tsh {

// Two indices that meet, and the element of the storage where they do.
struct Collision {
  Answer answer = Answer::kNo;
  DimVector first;
  DimVector second;
  int64_t offset = 0;
};

Collision collision_of(const Overlap& overlap, const Layout& first);

// A store to the destination, and a read of the same bytes from `input` at another index.
Collision find_overwritten_read(const Tensor& destination, const Tensor& input, const Write& write);
// Two indices of the destination that share an element, and need not get the same value.
Collision find_colliding_stores(const Tensor& destination, const Write& write);

}  // namespace tsh

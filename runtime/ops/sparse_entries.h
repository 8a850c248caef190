#pragma once

// Work on lists of entries, which the sparse operations share. `indices` is as in Parts, and
// `sizes` begins with those of the sparse dimensions. Any alias may have edited the indices, so
// every function here checks them, each time, before it relies on them.

#include <optional>

#include "runtime/core/tensor.h"

namespace tsh::sparse {

// Each entry's number in the row-major order of the sparse dimensions.
Tensor positions_of(const Tensor& indices, IntSpan sizes);
inline void check_indices(const Tensor& indices, IntSpan sizes) { positions_of(indices, sizes); }

// Groups of entries that are to be added up into one.
class Groups {
 public:
  // One group for each position, in sorted order.
  static Groups by_position(const Tensor& indices, IntSpan sizes);
  // As a merge meets them if the first `split` entries are one sorted list, and the rest another.
  static Groups by_merging(const Tensor& indices, IntSpan sizes, int64_t split);

  int64_t count() const { return first_of_group_.numel(); }
  // As in PyTorch, the storages of these two keep room for as many entries as there were.
  Tensor indices() const;
  // Adds up `values`, which belong to the leading entries, within each group.
  Tensor sums(const Tensor& values, bool starts_from_zero = false) const;
  const Tensor& group_of_entry() const { return group_of_entry_; }

 private:
  Groups(const Tensor& indices, IntSpan sizes, std::optional<int64_t> split);

  Tensor indices_;
  Tensor group_of_entry_;
  Tensor first_of_group_;
};

// The block that a dense tensor holds at each entry, in its own order in memory.
Tensor blocks_at(const Tensor& dense, const Tensor& indices);
// The same, contiguous, and of a sparse tensor too.
Tensor values_at(const Tensor& source, const Tensor& indices);
// Adds each entry's block to a dense tensor, as one write.
void add_entries(const Tensor& dense, const Tensor& indices, const Tensor& values);
// The part of `grad` that falls on the entries, as a sparse tensor with each position once.
Tensor gradient_at(const Tensor& grad, const Tensor& indices);

// The sizes of `count` blocks.
DimVector stacked(int64_t count, IntSpan block);

}  // namespace tsh::sparse

#include "runtime/geometry/sizes_and_strides.h"

#include <algorithm>
#include <cassert>

#include "runtime/base/pool.h"
#include "runtime/geometry/dims.h"

namespace tsh {
namespace {

int64_t* new_block(size_t rank) {
  return static_cast<int64_t*>(pool::allocate(2 * rank * sizeof(int64_t)));
}

}  // namespace

void SizesAndStrides::free_heap_block() const {
  pool::free(block_.heap, 2 * rank_ * sizeof(int64_t));
}

void SizesAndStrides::make_heap_block() {
  if (rank_ > kMaxRank) throw_too_many_dims(rank_);
  block_.heap = new_block(rank_);
  std::fill_n(block_.heap, 2 * rank_, 0);
}

SizesAndStrides::SizesAndStrides(IntSpan new_sizes, IntSpan new_strides)
    : SizesAndStrides(new_sizes.size()) {
  std::ranges::copy(new_sizes, sizes().begin());
  set_strides(new_strides);
}

void SizesAndStrides::copy_heap_block() {
  const int64_t* original = block_.heap;
  block_.heap = new_block(rank_);
  std::copy_n(original, 2 * rank_, block_.heap);
}

void SizesAndStrides::resize(size_t rank) {
  if (!on_heap() && rank <= kInlineRank) {
    for (size_t d = rank_; d < rank; ++d) block_.in_place[d] = block_.in_place[kInlineRank + d] = 0;
    rank_ = rank;
    return;
  }
  SizesAndStrides resized(rank);
  const size_t kept = std::min(rank, rank_);
  std::copy_n(sizes().begin(), kept, resized.sizes().begin());
  std::copy_n(strides().begin(), kept, resized.strides().begin());
  *this = std::move(resized);
}

void SizesAndStrides::set_sizes(IntSpan new_sizes) {
  const DimVector kept = new_sizes;  // Resizing may free the block that `new_sizes` points into.
  resize(kept.size());
  std::ranges::copy(kept, sizes().begin());
}

void SizesAndStrides::set_strides(IntSpan new_strides) {
  assert(new_strides.size() == rank_);
  const std::span<int64_t> own = strides();
  for (size_t d = 0; d < rank_; ++d) own[d] = new_strides[d];
}

void SizesAndStrides::insert(int dim, int64_t size, int64_t stride) {
  resize(rank_ + 1);
  const std::span<int64_t> all_sizes = sizes();
  const std::span<int64_t> all_strides = strides();
  for (int d = dim; d < rank(); ++d) {
    std::swap(all_sizes[d], size);
    std::swap(all_strides[d], stride);
  }
}

bool SizesAndStrides::operator==(const SizesAndStrides& other) const {
  return same(sizes(), other.sizes()) && same(strides(), other.strides());
}

}  // namespace tsh

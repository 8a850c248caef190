#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/common/strided_view.h"

namespace tsh {

// A tensor's sizes and strides in one object: inline up to rank 5, in one heap block beyond.
//
// Invariant: the block is on the heap exactly when rank() > kInlineRank. Either way it holds the
// sizes and then the strides, each half being capacity() long. A moved-from object has rank 0.
class SizesAndStrides {
 public:
  static constexpr int kInlineRank = 5;

  SizesAndStrides() = default;
  // Every size and stride starts as 0.
  explicit SizesAndStrides(size_t rank) : rank_(rank) {
    if (on_heap()) make_heap_block();
  }
  SizesAndStrides(IntSpan sizes, IntSpan strides);

  SizesAndStrides(const SizesAndStrides& other) : rank_(other.rank_), block_(other.block_) {
    if (on_heap()) copy_heap_block();
  }
  SizesAndStrides(SizesAndStrides&& other) noexcept : rank_(other.rank_), block_(other.block_) {
    other.rank_ = 0;
  }
  SizesAndStrides& operator=(const SizesAndStrides& other) {
    if (this != &other) {
      if (on_heap() || other.on_heap()) return *this = SizesAndStrides(other);
      rank_ = other.rank_;
      block_ = other.block_;
    }
    return *this;
  }
  SizesAndStrides& operator=(SizesAndStrides&& other) noexcept {
    if (this != &other) {
      if (on_heap()) free_heap_block();
      rank_ = std::exchange(other.rank_, 0);
      block_ = other.block_;
    }
    return *this;
  }
  ~SizesAndStrides() {
    if (on_heap()) free_heap_block();
  }

  int rank() const { return static_cast<int>(rank_); }
  bool on_heap() const { return rank_ > kInlineRank; }

  IntSpan sizes() const { return {data(), rank_}; }
  IntSpan strides() const { return {data() + capacity(), rank_}; }
  std::span<int64_t> sizes() { return {data(), rank_}; }
  std::span<int64_t> strides() { return {data() + capacity(), rank_}; }

  // Keeps the leading dimensions. New ones have size and stride 0.
  void resize(size_t rank);
  // Takes its rank from `sizes`, which may be this object's own, and keeps the leading strides.
  void set_sizes(IntSpan sizes);
  // `strides` has one entry per dimension.
  void set_strides(IntSpan strides);
  void swap_dims(int a, int b) {
    std::swap(sizes()[a], sizes()[b]);
    std::swap(strides()[a], strides()[b]);
  }
  void insert(int dim, int64_t size, int64_t stride);
  void push_back(int64_t size, int64_t stride) { insert(rank(), size, stride); }
  void erase(int dim) {
    const std::span<int64_t> all_sizes = sizes();
    const std::span<int64_t> all_strides = strides();
    for (int d = dim + 1; d < rank(); ++d) {
      all_sizes[d - 1] = all_sizes[d];
      all_strides[d - 1] = all_strides[d];
    }
    if (on_heap()) return resize(rank_ - 1);
    --rank_;
  }

  bool operator==(const SizesAndStrides& other) const;

 private:
  union Block {
    std::array<int64_t, 2 * size_t{kInlineRank}> in_place;
    int64_t* heap;
  };

  size_t capacity() const { return on_heap() ? rank_ : kInlineRank; }
  const int64_t* data() const { return on_heap() ? block_.heap : block_.in_place.data(); }
  int64_t* data() { return on_heap() ? block_.heap : block_.in_place.data(); }
  void make_heap_block();
  void copy_heap_block();
  void free_heap_block() const;

  size_t rank_ = 0;
  Block block_{};
};

static_assert(sizeof(SizesAndStrides) <= 88);

}  // namespace tsh

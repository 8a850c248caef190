#pragma once

// Lists of sizes and dimension numbers, and the checks on them that every operation needs.

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "kernels/common/strided_view.h"

namespace tsh {

[[noreturn]] void throw_too_many_dims(size_t rank);
[[noreturn]] void throw_dim_out_of_range(int64_t dim, int rank);
[[noreturn]] void throw_index_out_of_range(int64_t index, int64_t size, int dim);
[[noreturn]] void throw_layout_overflow(int64_t a, char op, int64_t b);

// One number per dimension, as scratch space on the stack.
class DimVector {
 public:
  DimVector() {}  // NOLINT(modernize-use-equals-default): `DimVector{}` must not zero 512 bytes.
  DimVector(size_t count, int64_t value) { append(count, value); }
  DimVector(IntSpan values) { append(values); }
  DimVector(std::initializer_list<int64_t> values) { append({values.begin(), values.size()}); }
  DimVector(const DimVector& other) { append(other); }
  DimVector& operator=(const DimVector& other) {
    if (this != &other) size_ = std::ranges::copy(other, begin()).out - begin();
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](size_t i) { return values_[i]; }
  int64_t operator[](size_t i) const { return values_[i]; }

  void push_back(int64_t value) { *grow(1) = value; }
  void append(IntSpan values) {
    if (size_ + values.size() > kMaxRank) throw_too_many_dims(size_ + values.size());
    for (const int64_t value : values) push_back(value);  // Too few to be worth a call of memmove.
  }
  void append(size_t count, int64_t value) { std::fill_n(grow(count), count, value); }

 private:
  int64_t* grow(size_t count) {
    if (size_ + count > kMaxRank) throw_too_many_dims(size_ + count);
    size_ += count;
    return end() - count;
  }

  size_t size_ = 0;
  std::array<int64_t, kMaxRank> values_;
};

using DimSet = std::bitset<kMaxRank>;

// Counts a negative `dim` from the end. As in PyTorch, a zero-dimensional tensor accepts 0 and -1.
inline int wrap_dim(int64_t dim, int rank) {
  const int bound = std::max(rank, 1);
  if (dim < -bound || dim >= bound) throw_dim_out_of_range(dim, rank);
  return static_cast<int>(dim < 0 ? dim + bound : dim);
}

// For operations that need the dimension to exist.
inline int wrap_real_dim(int64_t dim, int rank) {
  if (rank == 0) throw_dim_out_of_range(dim, rank);
  return wrap_dim(dim, rank);
}

// Counts a negative `index` from the end of dimension `dim`.
inline int64_t wrap_index(int64_t index, int64_t size, int dim) {
  if (index < -size || index >= size) throw_index_out_of_range(index, size, dim);
  return index < 0 ? index + size : index;
}

// Refuses a dimension that stands twice.
DimSet wrap_dims(IntSpan dims, int rank);

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw_layout_overflow(a, '+', b);
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw_layout_overflow(a, '*', b);
  return product;
}

// Refuses a negative size and a product that overflows.
int64_t element_count(IntSpan sizes);

inline bool same(IntSpan a, IntSpan b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

DimVector broadcast_sizes(IntSpan a, IntSpan b);
bool broadcasts_to(IntSpan sizes, IntSpan target);

std::string tuple_text(IntSpan values);  // "(2, 3)" or "(2,)".
std::string index_text(IntSpan index);   // "[2, 3]" or "[()]".

}  // namespace tsh

#include "runtime/geometry/dims.h"

#include <fmt/ranges.h>

#include "runtime/base/error.h"

namespace tsh {

void throw_too_many_dims(size_t rank) {
  throw RuntimeError(
      "{} dimensions are more than the limit of {}\nhelp: merge some with flatten, or drop those "
      "of size 1 with squeeze",
      rank, kMaxRank);
}

void throw_dim_out_of_range(int64_t dim, int rank) {
  if (rank == 0) {
    throw IndexError(
        "dim {} does not exist: the tensor is zero-dimensional\nhelp: add one with unsqueeze(0)",
        dim);
  }
  throw IndexError("dim {} is out of range: it must be from {} to {}", dim, -rank, rank - 1);
}

void throw_index_out_of_range(int64_t index, int64_t size, int dim) {
  if (size == 0) throw IndexError("index {} is out of range: dim {} is empty", index, dim);
  throw IndexError("index {} is out of range for dim {} of size {}: it must be from {} to {}",
                   index, dim, size, -size, size - 1);
}

void throw_layout_overflow(int64_t a, char op, int64_t b) {
  throw RuntimeError(
      "this layout is too large: {} {} {} overflows 64 bits\nhelp: use smaller sizes, strides or "
      "offsets",
      a, op, b);
}

DimSet wrap_dims(IntSpan dims, int rank) {
  DimSet set;
  for (const int64_t dim : dims) {
    const int wrapped = wrap_dim(dim, rank);
    if (set[wrapped]) {
      throw RuntimeError("dim {} stands twice in {}\nhelp: name each once", wrapped,
                         tuple_text(dims));
    }
    set.set(wrapped);
  }
  return set;
}

namespace {

// For sizes of which one is 0 or negative, or whose product overflows.
[[gnu::noinline]] int64_t checked_element_count(IntSpan sizes) {
  int64_t count = 1;
  bool overflows = false;
  bool empty = false;
  for (const int64_t size : sizes) {
    if (size < 0) {
      throw RuntimeError("size {} in {} is negative; each must be 0 or more", size,
                         tuple_text(sizes));
    }
    empty |= size == 0;
    overflows |= __builtin_mul_overflow(count, size, &count);
  }
  if (overflows && !empty) {
    throw RuntimeError("sizes {} are too large: their product overflows 64 bits",
                       tuple_text(sizes));
  }
  return count;
}

}  // namespace

int64_t element_count(IntSpan sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size <= 0 || __builtin_mul_overflow(count, size, &count))
      return checked_element_count(sizes);
  }
  return count;
}

DimVector broadcast_sizes(IntSpan a, IntSpan b) {
  const auto [shorter, longer] = a.size() < b.size() ? std::pair(a, b) : std::pair(b, a);
  DimVector result = longer;
  for (size_t from_end = 1; from_end <= shorter.size(); ++from_end) {
    const int64_t other = shorter[shorter.size() - from_end];
    int64_t& size = result[result.size() - from_end];
    if (size == 1) {
      size = other;
    } else if (other != 1 && other != size) {
      throw RuntimeError(
          "sizes {} and {} do not broadcast: dim -{} is {} in one and {} in the other\n"
          "sizes are matched from the right, and each pair must be equal or hold a 1; "
          "x[:, None] inserts a 1",
          tuple_text(a), tuple_text(b), from_end, a[a.size() - from_end], b[b.size() - from_end]);
    }
  }
  return result;
}

bool broadcasts_to(IntSpan sizes, IntSpan target) {
  return sizes.size() <= target.size() &&
         std::ranges::equal(sizes, target.last(sizes.size()),
                            [](int64_t size, int64_t goal) { return size == goal || size == 1; });
}

std::string tuple_text(IntSpan values) {
  return fmt::format("({}{})", fmt::join(values, ", "), values.size() == 1 ? "," : "");
}

std::string index_text(IntSpan index) {
  return index.empty() ? "[()]" : fmt::format("[{}]", fmt::join(index, ", "));
}

}  // namespace tsh
